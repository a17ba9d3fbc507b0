#include "model/stored.hpp"

#include <fmt/core.h>

#include <any>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "model/shapes.hpp"
#include "model/stored_keys.hpp"
#include "model/text.hpp"

namespace hangdog::model {
namespace {

using nlohmann::json;

// Calls `visit` with each member's key and the member.
template <typename T, typename Visit>
void for_each_key(T& record, Visit visit) {
  with_keys(record, [&](auto... keys) {
    constexpr size_t count = sizeof...(keys);
    record.with_fields([]([[maybe_unused]] const auto&... members) {
      static_assert(sizeof...(members) == count, "each member needs a key in stored_keys.hpp");
    });
    (visit(keys.name, keys.member), ...);
  });
}

std::string text_of(const json& tree) { return tree.dump(-1, ' ', false, json::error_handler_t::replace); }

class StoredWriter {
 public:
  json shared = json::array();

  template <typename T>
  json tree_of(const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      // JSON has no word for what is not finite.
      return std::isfinite(value) ? value : 0;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (Record<T>) {
      json object = json::object();
      for_each_key(value, [&](const char* name, const auto& member) {
        if (!is_left_out(member)) object.emplace(name, tree_of(member));
      });
      return object;
    } else if constexpr (is_a<T, std::chrono::duration>) {
      return tree_of(value.count());
    } else if constexpr (is_optional<T>) {
      return value ? tree_of(*value) : json();
    } else if constexpr (is_a<T, std::pair>) {
      return json::array({tree_of(value.first), tree_of(value.second)});
    } else if constexpr (is_a<T, std::variant>) {
      return json::array({value.index(), std::visit([this](const auto& held) { return this->tree_of(held); }, value)});
    } else if constexpr (is_a<T, Shared>) {
      if (!indices_.contains(value.get())) {
        shared.push_back(tree_of(*value));
        indices_[value.get()] = shared.size() - 1;
      }
      return indices_[value.get()];
    } else {
      json list = json::array();
      if constexpr (!std::is_empty_v<T>) {
        for (const auto& item : value) list.push_back(tree_of(item));
      }
      return list;
    }
  }

 private:
  template <typename T>
  static bool is_left_out(const T& value) {
    if constexpr (std::is_same_v<T, std::vector<Node>>) return true;  // to_stored() adds them
    if constexpr (is_optional<T>) return !value.has_value();
    if constexpr (is_a<T, std::vector> || std::is_same_v<T, std::string>) return value.empty();
    return false;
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
      if (!from.is_object()) throw std::runtime_error("a record is no object");
      if (++depth_ > deepest) throw std::runtime_error("its values are nested too deeply");
      for_each_key(value, [&](const char* name, auto& field) {
        if (from.contains(name)) field = get<std::remove_reference_t<decltype(field)>>(from.at(name));
      });
      --depth_;
    } else if constexpr (is_a<T, std::chrono::duration>) {
      value = T(from.get<typename T::rep>());
    } else if constexpr (is_optional<T>) {
      if (!from.is_null()) value = get<typename T::value_type>(from);
    } else if constexpr (is_a<T, std::pair>) {
      value = {get<typename T::first_type>(from.at(0)), get<typename T::second_type>(from.at(1))};
    } else if constexpr (is_a<T, std::variant>) {
      hold_alternative(value, from.at(0).get<size_t>());
      std::visit([&](auto& held) { held = this->get<std::remove_reference_t<decltype(held)>>(from.at(1)); }, value);
    } else if constexpr (is_a<T, Shared>) {
      const auto index = from.get<size_t>();
      if (!shared_.at(index).has_value()) shared_[index] = T(get<SharedValue<T>>(stored_.at(index)));
      value = std::any_cast<T>(shared_[index]);
    } else if constexpr (is_a<T, std::map>) {
      for (const json& item : from) value.insert(get<std::pair<typename T::key_type, typename T::mapped_type>>(item));
    } else if constexpr (!std::is_empty_v<T>) {
      for (const json& item : from) value.push_back(get<typename T::value_type>(item));
    }
    return value;
  }

 private:
  static constexpr int deepest = 64;

  int depth_ = 0;
  const json& stored_;
  std::vector<std::any> shared_;
};

}  // namespace

std::string to_stored(const Saved& saved) {
  StoredWriter writer;
  // A node at a time: as one tree, the evidence of a large job would not fit in memory.
  std::string text = R"({"evidence":{"nodes":[)";
  for (const Node& node : saved.evidence.nodes)
    text.append(text.back() == '[' ? "" : ",").append(text_of(writer.tree_of(node)));
  json rest = writer.tree_of(saved);
  text.append("],").append(text_of(rest.at("evidence")), 1).append(",");
  rest.erase("evidence");
  rest["format"] = Saved::format;
  rest["shared"] = std::move(writer.shared);
  return text.append(text_of(rest), 1);
}

Saved from_stored(std::string_view text) {
  int format = 0;
  try {
    const json document = json::parse(text);
    format = document.at("format").get<int>();
    if (format <= Saved::format && !document.contains("incident")) throw std::runtime_error("it holds no incident");
    if (format <= Saved::format) return StoredReader(document.at("shared")).get<Saved>(document);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("it is damaged or cut short ({})", shortened(error.what(), 100)));
  }
  throw std::runtime_error(fmt::format("a newer hangdog saved it, in format {}", format));
}

}  // namespace hangdog::model
