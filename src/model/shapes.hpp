// Tells apart the kinds of member that HANGDOG_FIELDS allows, for the two codecs.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "model/fields.hpp"

namespace hangdog::model {

template <typename T, template <typename...> class Template>
inline constexpr bool is_a = false;
template <template <typename...> class Template, typename... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <typename T>
inline constexpr bool is_optional = is_a<T, std::optional> || is_a<T, Rare>;

template <typename T>
using SharedValue = std::remove_cvref_t<decltype(*std::declval<T>())>;

// Makes it hold the default of its alternative number `wanted`. False if it has none such.
template <size_t index = 0, typename... Alternatives>
bool hold_alternative(std::variant<Alternatives...>& value, size_t wanted) {
  if constexpr (index < sizeof...(Alternatives)) {
    if (wanted != index) return hold_alternative<index + 1>(value, wanted);
    value.template emplace<index>();
    return true;
  }
  return false;
}

}  // namespace hangdog::model
