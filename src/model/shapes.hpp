// Tells apart the kinds of member that HANGDOG_FIELDS allows, for the two codecs.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "model/fields.hpp"

namespace hangdog::model {

template <typename T, template <typename...> class Template>
inline constexpr bool is_a = false;
template <template <typename...> class Template, typename... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <typename T>
using SharedValue = std::remove_cvref_t<decltype(*std::declval<T>())>;

}  // namespace hangdog::model
