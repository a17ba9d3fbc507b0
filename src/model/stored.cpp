#include "model/stored.hpp"

#include <fmt/core.h>

#include <any>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "model/shapes.hpp"
#include "model/text.hpp"

namespace hangdog::model {
namespace {

using nlohmann::json;

// Calls `visit` with each member's name and the member.
template <typename T, typename Visit>
void for_each_field(T& record, Visit visit) {
  static const auto names = split(T::field_names, ',');
  size_t index = 0;
  std::apply([&](auto&... field) { (visit(std::string(trim(names[index++])), field), ...); }, record.fields());
}

class StoredWriter {
 public:
  json shared = json::array();

  template <typename T>
  json put(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (Record<T>) {
      json object = json::object();
      for_each_field(value, [&](const std::string& name, const auto& field) {
        if (json member = put(field); !member.is_null()) object[name] = std::move(member);
      });
      return object;
    } else if constexpr (is_a<T, std::chrono::duration>) {
      return value.count();
    } else if constexpr (is_a<T, std::optional>) {
      return value ? put(*value) : json();
    } else if constexpr (is_a<T, std::pair>) {
      return json::array({put(value.first), put(value.second)});
    } else if constexpr (is_a<T, Shared>) {
      if (!indices_.contains(value.get())) {
        shared.push_back(put(*value));
        indices_[value.get()] = shared.size() - 1;
      }
      return indices_[value.get()];
    } else {
      json items = json::array();
      for (const auto& item : value) items.push_back(put(item));
      return items;
    }
  }

 private:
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
  json document = writer.put(saved);
  document["format"] = Saved::format;
  document["shared"] = std::move(writer.shared);
  return document.dump(-1, ' ', false, json::error_handler_t::replace);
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
