// What hangdog knows about one program's checkpoints. docs/recipes.md describes each member.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hangdog::recover {

// One place where a value may be found. Exactly one of the first five is set.
struct Source {
  std::vector<std::string> option;
  std::string argument;
  std::string file;
  std::string text;
  std::string variable;
  std::string section;
  std::string match;
  std::string append;
};

struct ValueRule {
  std::vector<Source> from;
  std::string strip;
  std::string wildcards;
};

enum class Format { plain, hdf5, namd, zip, espresso, openfoam };

// What a whole checkpoint looks like.
struct Shape {
  std::string starts_with;  // bytes
  std::string ends_with;
  Format format = Format::plain;
};

struct CheckpointRule {
  std::vector<std::string> files;
  std::string beside;
  std::string exclude;
  std::string unless;
  std::string only_if;
  bool rotated = false;
  Shape shape;
  std::string how;
};

struct Edit {
  std::string match;
  std::string replace;
};

// Files that a resumed program appends to.
struct AppendRule {
  std::vector<std::string> files;
  std::string step;  // empty for a DCD trajectory
};

// What makes a resumed run go wrong.
struct Obstacle {
  std::string value;  // of the input or the command line,
  std::string match;  // or else in a line of the script that starts the program
  std::string only_if;
  std::string why;
};

struct ResumeRule {
  std::string option;
  std::string after;
  std::string remove;
  std::map<std::string, std::string> replace;
  std::string needs;
  std::map<std::string, std::string> add;
  bool by_itself = false;

  std::string by_itself_if;
  std::string prepare;
  std::string note;
  std::string input;
  std::string instead;
  std::vector<Edit> edits;
  bool edits_checkpoint = false;
  std::string steps;
  std::string steps_unless;
  std::string steps_done;
  std::string steps_in;
  std::string steps_first;
  bool reads_lammps = false;
  std::string by_hand;
  std::vector<AppendRule> appends;
  std::vector<Obstacle> obstacles;

  bool copies_input() const { return edits_checkpoint || !edits.empty(); }
  bool possible() const { return !option.empty() || !after.empty() || copies_input(); }
  // What the user must do, where it is not.
  std::string demands() const { return prepare + (prepare.empty() || needs.empty() ? "" : " ") + needs; }
};

struct ResultsRule {
  std::vector<std::string> files;
  std::string called;
  std::string advice;
};

struct Recipe {
  std::string name;
  std::string program;
  std::string required;
  std::map<std::string, ValueRule> values;
  CheckpointRule checkpoint;
  ResumeRule resume;
  ResultsRule results;
  std::map<std::string, std::string> notices;
};

// Throws std::runtime_error, naming the file, the line and what is wrong.
Recipe parse_recipe(std::string_view text, const std::string& path);

// The user's own, then those that come with hangdog.
std::vector<std::string> recipe_folders();

struct Cookbook {
  std::vector<Recipe> recipes;  // the first that fits a command is used
  std::vector<std::string> broken;
};
Cookbook load_recipes(const std::vector<std::string>& folders);

}  // namespace hangdog::recover
