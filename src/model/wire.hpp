// A compact form of any record, for messages between processes of one build. Shared values that are alike go once.
#pragma once

#include <any>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

#include "model/shapes.hpp"

namespace hangdog::model::wire {

// What is put must stay as it is while the writer lives.
class Writer {
 public:
  std::string bytes;

  template <typename T>
  void put(const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_signed_v<T>) {
      number((static_cast<uint64_t>(value) << 1) ^ (value < 0 ? ~uint64_t{0} : 0));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      number(static_cast<uint64_t>(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      number(value.size());
      bytes += value;
    } else if constexpr (Record<T>) {
      value.with_fields([this](const auto&... field) { (this->put(field), ...); });
    } else if constexpr (is_a<T, std::chrono::duration>) {
      put(value.count());
    } else if constexpr (is_optional<T>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (is_a<T, std::pair>) {
      put(value.first);
      put(value.second);
    } else if constexpr (is_a<T, Shared>) {
      put_shared(value);
    } else if constexpr (is_a<T, std::variant>) {
      number(value.index());
      std::visit([this](const auto& held) { this->put(held); }, value);
    } else if constexpr (!std::is_empty_v<T>) {
      number(value.size());
      for (const auto& item : value) put(item);
    }
  }

 private:
  template <typename T>
  void put_shared(const T& value) {
    size_t& index = by_address_[value.get()];
    if (index != 0) return number(index);
    Writer alone;
    alone.put(*value);
    const auto [known, is_new] = shared_.try_emplace(typeid(T).name() + alone.bytes, shared_.size() + 1);
    index = known->second;
    number(is_new ? 0 : index);
    if (is_new) put(alone.bytes);
  }

  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
  }

  std::unordered_map<std::string, size_t> shared_;
  std::unordered_map<const void*, size_t> by_address_;
};

template <typename T>
bool alike(const T& a, const T& b) {
  Writer first;
  Writer second;
  first.put(a);
  second.put(b);
  return first.bytes == second.bytes;
}

struct Malformed : std::runtime_error {
  Malformed() : std::runtime_error("malformed message") {}
};

// Shared values by their bytes, so that those which come in many messages are read and held once.
class Pool {
 public:
  template <typename T, typename Read>
  T value_of(std::string_view bytes, Read read) {
    key_.assign(typeid(T).name()).append(bytes);
    auto known = values_.find(key_);
    if (known == values_.end()) known = values_.emplace(key_, T(read())).first;
    return std::any_cast<T>(known->second);
  }

 private:
  std::unordered_map<std::string, std::any> values_;
  std::string key_;  // kept to spare an allocation for each value
};

class Reader {
 public:
  explicit Reader(std::string_view bytes, Pool* pool = nullptr) : rest_(bytes), pool_(pool) {}
  bool finished() const { return rest_.empty(); }

  template <typename T>
  void get(T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
      if (!std::isfinite(value)) throw Malformed();
    } else if constexpr (std::is_signed_v<T>) {
      const uint64_t folded = number();
      value = static_cast<T>((folded >> 1) ^ (0 - (folded & 1)));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(number());
    } else if constexpr (std::is_same_v<T, std::string>) {
      if (const std::string_view text = take(number()); text != value) value = text;
    } else if constexpr (Record<T>) {
      value.with_fields([this](auto&... field) { (this->get(field), ...); });
    } else if constexpr (is_a<T, std::chrono::duration>) {
      value = T(next<typename T::rep>());
    } else if constexpr (is_optional<T>) {
      if (number() != 0) get(value.emplace());
    } else if constexpr (is_a<T, std::pair>) {
      get(value.first);
      get(value.second);
    } else if constexpr (is_a<T, Shared>) {
      get_shared(value);
    } else if constexpr (is_a<T, std::variant>) {
      if (!hold_alternative(value, number())) throw Malformed();
      std::visit([this](auto& held) { this->get(held); }, value);
    } else if constexpr (is_a<T, std::map>) {
      for (uint64_t left = number(); left > 0; --left) get(value[next<typename T::key_type>()]);
    } else if constexpr (!std::is_empty_v<T>) {
      const uint64_t count = number();
      if (count > rest_.size()) throw Malformed();
      value.reserve(std::min<uint64_t>(count, 1024));
      for (uint64_t index = 0; index < count; ++index) get(value.emplace_back());
    }
  }

 private:
  template <typename T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  template <typename T>
  void get_shared(T& value) {
    const uint64_t index = number();
    if (index == 0) {
      const std::string_view bytes = take(number());
      const auto read = [bytes] { return Reader(bytes).next<SharedValue<T>>(); };
      value = pool_ != nullptr ? pool_->value_of<T>(bytes, read) : T(read());
      shared_.emplace_back(value);
      return;
    }
    const T* known = index <= shared_.size() ? std::any_cast<T>(&shared_[index - 1]) : nullptr;
    if (known == nullptr) throw Malformed();
    value = *known;
  }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw Malformed();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  // Most take one byte.
  [[gnu::always_inline]] uint64_t number() {
    if (rest_.empty() || static_cast<uint8_t>(rest_[0]) >= 0x80) return long_number();
    const auto value = static_cast<uint8_t>(rest_[0]);
    rest_.remove_prefix(1);
    return value;
  }

  uint64_t long_number() {
    uint64_t value = 0;
    for (size_t at = 0; at < rest_.size() && at * 7 < 64; ++at) {
      const auto byte = static_cast<uint8_t>(rest_[at]);
      value |= uint64_t{byte & 0x7fU} << at * 7;
      if (byte >= 0x80) continue;
      rest_.remove_prefix(at + 1);
      return value;
    }
    throw Malformed();
  }

  std::string_view rest_;
  Pool* pool_;
  std::vector<std::any> shared_;
};

}  // namespace hangdog::model::wire
