// Lets a plain struct list its members once, for both its stored form (stored.hpp) and its form on the wire.
#pragma once

#include <memory>
#include <string_view>

// The names are the keys of the stored form: add members freely, but never rename one that was released.
// Members may be numbers, enums, strings, std::chrono durations, optionals, vectors, pairs, maps, Shared values and
// other such structs. Enums are stored by number, so new values go at the end.
// with_fields() is a template so that it costs nothing to compile where it is not used; std::tie took seconds a file.
#define HANGDOG_FIELDS(...)                                     \
  static constexpr std::string_view field_names = #__VA_ARGS__; \
  template <typename Visit>                                     \
  void with_fields(Visit visit) {                               \
    visit(__VA_ARGS__);                                         \
  }                                                             \
  template <typename Visit>                                     \
  void with_fields(Visit visit) const {                         \
    visit(__VA_ARGS__);                                         \
  }

namespace hangdog::model {

template <typename T>
concept Record = requires {
  T::field_names;
};

// An immutable value that many ranks have in common. It is held, sent and stored once.
template <typename T>
class Shared {
 public:
  Shared() = default;
  Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const {
    static const T empty{};
    return value_ ? *value_ : empty;
  }
  const T* operator->() const { return &**this; }
  const T* get() const { return &**this; }

 private:
  std::shared_ptr<const T> value_;
};

}  // namespace hangdog::model
