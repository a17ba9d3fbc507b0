// Lets a plain struct list its members once, for the wire, for masking, and for checking its stored keys.
#pragma once

#include <memory>

// Members may be numbers, enums, strings, std::chrono durations, optionals, variants, vectors, pairs, maps, Shared
// values and other such structs.
// with_fields() is a template so that it costs nothing to compile where it is not used; std::tie took seconds a file.
#define HANGDOG_FIELDS(...)                      \
  static constexpr bool lists_its_fields = true; \
  template <typename Visit>                      \
  void with_fields(Visit visit) {                \
    visit(__VA_ARGS__);                          \
  }                                              \
  template <typename Visit>                      \
  void with_fields(Visit visit) const {          \
    visit(__VA_ARGS__);                          \
  }

namespace hangdog::model {

template <typename T>
concept Record = requires {
  &T::lists_its_fields;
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
