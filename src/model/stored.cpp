#include "model/stored.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <any>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "model/shapes.hpp"
#include "model/text.hpp"

namespace hangdog::model {
namespace {

using nlohmann::json;

template <typename T>
const std::vector<std::string>& names_of_fields() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> trimmed;
    for (const auto name : split(T::field_names, ',')) trimmed.emplace_back(trim(name));
    return trimmed;
  }();
  return names;
}

// Calls `visit` with each member's name and the member.
template <typename T, typename Visit>
void for_each_field(T& record, Visit visit) {
  auto name = names_of_fields<std::remove_const_t<T>>().begin();
  record.with_fields([&](auto&... field) { (visit(*name++, field), ...); });
}

// Straight to text: as a tree, the evidence of a large job would not fit in memory.
class StoredWriter {
 public:
  std::vector<std::string> shared;

  template <typename T>
  void put(const T& value, std::string& text) {
    if constexpr (std::is_same_v<T, bool>) {
      text += value ? "true" : "false";
    } else if constexpr (std::is_same_v<T, std::string>) {
      put_string(value, text);
    } else if constexpr (std::is_enum_v<T>) {
      put(static_cast<int>(value), text);
    } else if constexpr (std::is_arithmetic_v<T>) {
      // JSON has no word for what is not finite.
      if (!std::isfinite(value)) return put(0, text);
      char digits[32];
      text.append(digits, std::to_chars(digits, std::end(digits), value).ptr);
    } else if constexpr (Record<T>) {
      text += '{';
      for_each_field(value, [&](const std::string& name, const auto& field) {
        if (is_empty(field)) return;
        text.append("\"").append(name).append("\":");
        put(field, text);
        text += ',';
      });
      close(text, '}');
    } else if constexpr (is_a<T, std::chrono::duration>) {
      put(value.count(), text);
    } else if constexpr (is_a<T, std::optional>) {
      value ? put(*value, text) : void(text += "null");
    } else if constexpr (is_a<T, std::pair>) {
      put(value.first, text += '[');
      put(value.second, text += ',');
      text += ']';
    } else if constexpr (is_a<T, Shared>) {
      if (!indices_.contains(value.get())) {
        std::string own;
        put(*value, own);
        shared.push_back(std::move(own));
        indices_[value.get()] = shared.size() - 1;
      }
      put(indices_[value.get()], text);
    } else {
      text += '[';
      for (const auto& item : value) {
        put(item, text);
        text += ',';
      }
      close(text, ']');
    }
  }

 private:
  template <typename T>
  static bool is_empty(const T& value) {
    if constexpr (is_a<T, std::optional>) return !value.has_value();
    if constexpr (is_a<T, std::vector> || std::is_same_v<T, std::string>) return value.empty();
    return false;
  }

  static void put_string(const std::string& value, std::string& text) {
    const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
    if (std::all_of(value.begin(), value.end(), is_plain)) {
      text.append(1, '"').append(value).append(1, '"');
    } else {
      text += json(value).dump(-1, ' ', false, json::error_handler_t::replace);
    }
  }

  static void close(std::string& text, char bracket) {
    if (text.back() == ',') text.pop_back();
    text += bracket;
  }

  std::unordered_map<const void*, size_t> indices_;
};

class StoredReader {
 public:
  explicit StoredReader(const json& shared) : stored_(shared), shared_(shared.size()) {}

  // Members that are missing keep their defaults, and unknown ones are passed over.
  template <typename T>
  T get(const json& from) {
    T value{};
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>) {
      from.get_to(value);
    } else if constexpr (Record<T>) {
      for_each_field(value, [&](const std::string& name, auto& field) {
        if (from.contains(name)) field = get<std::remove_reference_t<decltype(field)>>(from.at(name));
      });
    } else if constexpr (is_a<T, std::chrono::duration>) {
      value = T(from.get<typename T::rep>());
    } else if constexpr (is_a<T, std::optional>) {
      if (!from.is_null()) value = get<typename T::value_type>(from);
    } else if constexpr (is_a<T, std::pair>) {
      value = {get<typename T::first_type>(from.at(0)), get<typename T::second_type>(from.at(1))};
    } else if constexpr (is_a<T, Shared>) {
      const auto index = from.get<size_t>();
      if (!shared_.at(index).has_value()) shared_[index] = T(get<SharedValue<T>>(stored_.at(index)));
      value = std::any_cast<T>(shared_[index]);
    } else if constexpr (is_a<T, std::map>) {
      for (const json& item : from) value.insert(get<std::pair<typename T::key_type, typename T::mapped_type>>(item));
    } else {
      for (const json& item : from) value.push_back(get<typename T::value_type>(item));
    }
    return value;
  }

 private:
  const json& stored_;
  std::vector<std::any> shared_;
};

}  // namespace

std::string to_stored(const Saved& saved) {
  StoredWriter writer;
  std::string text;
  writer.put(saved, text);
  text.pop_back();
  text += fmt::format(R"(,"format":{},"shared":[{}]}})", Saved::format, join(writer.shared, ","));
  return text;
}

Saved from_stored(std::string_view text) {
  int format = 0;
  try {
    const json document = json::parse(text);
    format = document.at("format").get<int>();
    if (format <= Saved::format) return StoredReader(document.at("shared")).get<Saved>(document);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("it is damaged or cut short ({})", shortened(error.what(), 100)));
  }
  throw std::runtime_error(fmt::format("a newer hangdog saved it, in format {}", format));
}

}  // namespace hangdog::model
