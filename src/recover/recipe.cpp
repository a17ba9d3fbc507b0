#include "recover/recipe.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <stdexcept>

#include "model/text.hpp"
#include "sys/file.hpp"
#include "sys/home.hpp"
#include "sys/process.hpp"

namespace hangdog::recover {
namespace {

[[noreturn]] void refuse(const toml::node& node, const std::string& problem) {
  throw toml::parse_error(problem.c_str(), node.source());
}

// A table that may hold only certain keys, so that a misspelt one is not passed over.
class Table {
 public:
  Table(const toml::node* node, std::initializer_list<std::string_view> keys)
      : table_(node == nullptr ? &empty_ : node->as_table()) {
    if (table_ == nullptr) refuse(*node, "a table is expected here");
    for (const auto& [key, value] : *table_) {
      if (keys.size() > 0 && !model::is_one_of(key.str(), keys))
        refuse(value, fmt::format("`{}` is no key that a recipe has here", key.str()));
    }
  }

  const toml::table& all() const { return *table_; }
  const toml::node* operator[](std::string_view key) const { return table_->get(key); }
  [[noreturn]] void refuse_at(std::string_view key, std::string_view problem) const {
    refuse(table_->contains(key) ? *table_->get(key) : *table_, fmt::format("`{}` {}", key, problem));
  }

  std::string text(std::string_view key) const {
    const toml::node* node = table_->get(key);
    if (node != nullptr && !node->is_string()) refuse_at(key, "must be text in quotes");
    return node == nullptr ? "" : node->as_string()->get();
  }

  bool flag(std::string_view key) const {
    const toml::node* node = table_->get(key);
    if (node != nullptr && !node->is_boolean()) refuse_at(key, "must be true or false");
    return node != nullptr && node->as_boolean()->get();
  }

  std::vector<std::string> texts(std::string_view key) const {
    const toml::node* node = table_->get(key);
    if (node == nullptr) return {};
    if (node->is_string()) return {text(key)};
    if (!node->is_array() || !node->is_homogeneous(toml::node_type::string)) refuse_at(key, "must be a list of texts");
    std::vector<std::string> items;
    for (const toml::node& item : *node->as_array()) items.push_back(item.as_string()->get());
    return items;
  }

  std::vector<const toml::node*> tables(std::string_view key) const {
    const toml::node* node = table_->get(key);
    if (node == nullptr) return {};
    if (!node->is_array()) refuse_at(key, "must be a list of tables");
    std::vector<const toml::node*> items;
    for (const toml::node& item : *node->as_array()) items.push_back(&item);
    return items;
  }

  std::map<std::string, std::string> text_map() const {
    std::map<std::string, std::string> map;
    for (const auto& [key, value] : *table_) map.emplace(key.str(), text(key.str()));
    return map;
  }

  std::string expression(std::string_view key, int least_groups = 0) const {
    const RE2 compiled(text(key), RE2::Quiet);
    if (!compiled.ok()) refuse_at(key, "is no regular expression: " + compiled.error());
    if (compiled.NumberOfCapturingGroups() < least_groups) refuse_at(key, "needs a group in parentheses");
    return compiled.pattern();
  }

  std::string bytes(std::string_view key) const {
    const std::string digits = text(key);
    std::string bytes;
    for (size_t at = 0; at < digits.size(); at += 2) {
      const auto byte = model::to_number<uint8_t>(digits.substr(at, 2), 16);
      if (!byte || at + 1 == digits.size()) refuse_at(key, "must be pairs of hexadecimal digits");
      bytes += static_cast<char>(*byte);
    }
    return bytes;
  }

 private:
  static inline const toml::table empty_;
  const toml::table* table_;
};

ValueRule value_rule(const toml::node& node) {
  const Table table(&node, {"from", "strip", "wildcards"});
  if (table["from"] == nullptr || !table["from"]->is_array()) table.refuse_at("from", "must be a list of tables");
  ValueRule rule{.strip = table.text("strip"), .wildcards = table.expression("wildcards")};
  for (const toml::node& item : *table["from"]->as_array()) {
    const Table source(&item, {"option", "argument", "file", "text", "variable", "section", "match", "append"});
    const auto is_given = [&](const char* key) { return source[key] != nullptr; };
    if (std::ranges::count_if(std::array{"option", "argument", "file", "text", "variable"}, is_given) != 1)
      refuse(item, "give one of `option`, `argument`, `file`, `text` and `variable`");
    rule.from.push_back({source.texts("option"), source.expression("argument"), source.text("file"),
                         source.text("text"), source.text("variable"), source.expression("section"),
                         source.expression("match", is_given("file") ? 1 : 0), source.text("append")});
  }
  return rule;
}

void check_value(const Recipe& recipe, const Table& table, std::string_view key, const std::string& name) {
  if (!name.empty() && !recipe.values.contains(name))
    table.refuse_at(key, fmt::format("uses `{}`, which is not under [values]", name));
}

std::vector<std::string> file_patterns(const Recipe& recipe, const Table& table) {
  static const RE2 placeholder(R"(\{(\w+)\})");
  std::vector<std::string> patterns = table.texts("files");
  for (const std::string& pattern : patterns) {
    re2::StringPiece rest(pattern);
    for (std::string name; RE2::FindAndConsume(&rest, placeholder, &name);) check_value(recipe, table, "files", name);
  }
  return patterns;
}

CheckpointRule checkpoint_rule(const Recipe& recipe, const Table& table) {
  using enum Format;
  static const std::map<std::string, Format> formats{{"", plain},    {"espresso", espresso}, {"hdf5", hdf5},
                                                     {"namd", namd}, {"openfoam", openfoam}, {"zip", zip}};
  const auto format = formats.find(table.text("format"));
  if (format == formats.end()) table.refuse_at("format", R"(must be "espresso", "hdf5", "namd", "openfoam" or "zip")");
  for (const char* key : {"beside", "unless", "only_if"}) check_value(recipe, table, key, table.text(key));
  return {.files = file_patterns(recipe, table),
          .beside = table.text("beside"),
          .exclude = table.expression("exclude"),
          .unless = table.text("unless"),
          .only_if = table.text("only_if"),
          .rotated = table.flag("rotated"),
          .shape = {table.bytes("starts_with"), table.bytes("ends_with"), format->second},
          .how = table.text("how")};
}

ResumeRule resume_rule(const Recipe& recipe, const toml::node* node) {
  const Table table(
      node, {"option", "after", "remove", "replace", "needs", "add", "by_itself", "by_itself_if", "prepare", "note",
             "input", "instead", "edits", "edits_checkpoint", "steps", "language", "by_hand", "appends", "obstacles"});
  const Table steps(table["steps"], {"total", "first", "unless", "done", "in"});
  for (const char* key : {"by_itself_if", "input"}) check_value(recipe, table, key, table.text(key));
  for (const char* key : {"total", "first", "unless"}) check_value(recipe, steps, key, steps.text(key));
  ResumeRule rule{.option = table.text("option"),
                  .after = table.expression("after"),
                  .remove = table.expression("remove"),
                  .replace = Table(table["replace"], {}).text_map(),
                  .needs = table.text("needs"),
                  .add = Table(table["add"], {}).text_map(),
                  .by_itself = table.flag("by_itself"),
                  .by_itself_if = table.text("by_itself_if"),
                  .prepare = table.text("prepare"),
                  .note = table.text("note"),
                  .input = table.text("input"),
                  .instead = table.text("instead"),
                  .edits_checkpoint = table.flag("edits_checkpoint"),
                  .steps = steps.text("total"),
                  .steps_unless = steps.text("unless"),
                  .steps_done = steps.expression("done", table["steps"] != nullptr ? 1 : 0),
                  .steps_in = steps.text("in"),
                  .steps_first = steps.text("first"),
                  .reads_lammps = table["language"] != nullptr,
                  .by_hand = table.text("by_hand")};
  if (rule.reads_lammps && table.text("language") != "lammps") table.refuse_at("language", R"(must be "lammps")");
  for (const toml::node* item : table.tables("edits")) {
    const Table edit(item, {"match", "replace"});
    rule.edits.push_back({edit.expression("match"), edit.text("replace")});
  }
  for (const toml::node* item : table.tables("appends")) {
    const Table append(item, {"files", "step"});
    rule.appends.push_back(
        {file_patterns(recipe, append), append.expression("step", append["step"] != nullptr ? 1 : 0)});
  }
  for (const toml::node* item : table.tables("obstacles")) {
    const Table obstacle(item, {"value", "in_script", "only_if", "why"});
    if ((obstacle["value"] == nullptr) == (obstacle["in_script"] == nullptr))
      refuse(*item, "give one of `value` and `in_script`");
    for (const char* key : {"value", "only_if"}) check_value(recipe, obstacle, key, obstacle.text(key));
    rule.obstacles.push_back(
        {obstacle.text("value"), obstacle.expression("in_script"), obstacle.text("only_if"), obstacle.text("why")});
  }
  if (rule.input.empty() && (rule.copies_input() || rule.reads_lammps || !rule.instead.empty()))
    table.refuse_at("input", "is missing");
  return rule;
}

Recipe recipe_in(const toml::table& document) {
  const Table top(&document, {"name", "program", "requires", "values", "checkpoint", "resume", "results", "notices"});
  Recipe recipe{.name = top.text("name"), .program = top.expression("program"), .required = top.expression("requires")};
  if (recipe.name.empty()) top.refuse_at("name", "is missing");
  if (recipe.program.empty()) top.refuse_at("program", "is missing");
  const Table values(top["values"], {});
  for (const auto& [name, rule] : values.all()) recipe.values.emplace(name.str(), value_rule(rule));
  recipe.checkpoint =
      checkpoint_rule(recipe, Table(top["checkpoint"], {"files", "beside", "exclude", "unless", "only_if", "rotated",
                                                        "starts_with", "ends_with", "format", "how"}));
  if (recipe.checkpoint.files.empty()) top.refuse_at("checkpoint", "needs `files`");
  recipe.resume = resume_rule(recipe, top["resume"]);
  if (!recipe.resume.possible() && !recipe.resume.reads_lammps && recipe.resume.demands().empty())
    top.refuse_at("resume", "needs one of `option`, `after`, `edits` and `needs`");
  const Table results(top["results"], {"files", "called", "advice"});
  recipe.results = {file_patterns(recipe, results), results["called"] != nullptr ? results.text("called") : "results",
                    results.text("advice")};
  const Table notices(top["notices"], {});
  recipe.notices = notices.text_map();
  for (const auto& [name, text] : recipe.notices) check_value(recipe, notices, name, name);
  return recipe;
}

}  // namespace

Recipe parse_recipe(std::string_view text, const std::string& path) {
  try {
    return recipe_in(toml::parse(text, path));
  } catch (const toml::parse_error& error) {
    throw std::runtime_error(
        model::printable(fmt::format("the recipe {} is broken at line {}: {}", path,
                                     std::max<int>(1, error.source().begin.line), error.description())));
  }
}

std::vector<std::string> recipe_folders() {
  std::vector<std::string> folders{sys::own_tree() + "/share/hangdog/recipes"};
  try {
    folders.insert(folders.begin(), sys::hangdog_home() + "/recipes");
  } catch (const std::runtime_error&) {
    // A user without a home has no recipes there.
  }
  return folders;
}

Cookbook load_recipes(const std::vector<std::string>& folders) {
  Cookbook cookbook;
  for (const std::string& folder : folders) {
    std::vector<std::string> names = sys::list_folder(folder);
    std::sort(names.begin(), names.end());
    for (const std::string& name : names) {
      if (!name.ends_with(".toml") || name.starts_with('.')) continue;
      const std::string path = fmt::format("{}/{}", folder, name);
      try {
        // The TOML reader has no limit on how deep a dotted key goes.
        constexpr size_t largest = 16 << 10;
        const auto text = sys::read_file(path, largest + 1);
        if (!text) sys::fail("cannot read the recipe " + model::printable(path));
        if (text->size() > largest)
          throw std::runtime_error("the recipe " + model::printable(path) + " is larger than 16 kB");
        cookbook.recipes.push_back(parse_recipe(*text, path));
      } catch (const std::runtime_error& error) {
        cookbook.broken.emplace_back(error.what());
      }
    }
  }
  return cookbook;
}

}  // namespace hangdog::recover
