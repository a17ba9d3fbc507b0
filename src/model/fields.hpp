// Lets a plain struct list its members once, for the wire, for masking, and for checking its stored keys.
#pragma once

#include <memory>
#include <optional>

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

// An optional that takes no room where it is absent, as it is in most of a million ranks.
template <typename T>
class Rare {
 public:
  using value_type = T;

  Rare() = default;
  Rare(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Rare(std::optional<T> value) : value_(value ? std::make_unique<T>(std::move(*value)) : nullptr) {}
  Rare(const Rare& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Rare(Rare&& other) noexcept = default;
  Rare& operator=(Rare other) noexcept {
    value_ = std::move(other.value_);
    return *this;
  }
  ~Rare() = default;

  explicit operator bool() const { return has_value(); }
  bool has_value() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }
  T& operator*() { return *value_; }
  T* operator->() { return value_.get(); }
  T& emplace() { return *(value_ = std::make_unique<T>()); }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace hangdog::model
