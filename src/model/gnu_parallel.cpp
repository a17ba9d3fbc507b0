#include "model/gnu_parallel.hpp"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include "model/launchers.hpp"
#include "model/text.hpp"

namespace hangdog::model {
namespace {

// With any other option, or a short form of one, it may hold tasks back, pause them or end them.
const std::vector<std::string_view>& known_flags() {
  static const auto flags = words(
      // How it runs
      "--will-cite --willcite --no-notice --nn --gnu --plain --plus -q --quote -x --exit "
      "--resume --resume-failed --retry-failed "
      "--use-sockets-instead-of-threads --use-cores-instead-of-threads --use-cpus-instead-of-cores "
      // What it prints
      "-k --keep-order --keeporder --group -u --ungroup --line-buffer --line-buffered --linebuffer --lb --files "
      "--tag --ctag --color --color-failed -v -t --verbose --silent --progress --eta --bar --compress "
      // Its input
      "-0 --null -r --no-run-if-empty -m -X --xargs --link --xapply --shuf --csv --skip-first-line "
      "--pipe --pipe-part --pipepart "
      // Other hosts
      "--transfer --cleanup -M --controlmaster");
  return flags;
}

const std::vector<std::string_view>& known_options_with_a_value() {
  static const auto options = words(
      // How it runs
      "-j --jobs -P --max-procs --timeout --retries --halt --halt-on-error --delay --ssh-delay --sshdelay "
      "--nice --env --wd --workdir --work-dir --tmpdir --tempdir --process-slot-var "
      // What it prints
      "--joblog --jl --results --res --tagstring --tag-string --ctagstring --total-jobs "
      // Its input
      "-a --arg-file -d --delimiter -E -I -n --max-args -N --max-replace-args -L -s --max-chars -C --colsep --col-sep "
      "--header --trim --arg-sep --arg-file-sep --block --block-size --recstart --recend "
      // Other hosts
      "-S --sshlogin --slf --sshloginfile --ssh --basefile --bf --transferfile --tf --return --trc");
  return options;
}

// False if the value is of a form that is not known.
bool take_value(std::string_view name, std::string_view value, ParallelOptions& options) {
  // Anything but a number or a share names a file, which is read again whenever it changes.
  if (is_one_of(name, {"-j", "--jobs", "-P", "--max-procs"}))
    return value.find_first_not_of("0123456789+-.%") == std::string_view::npos;
  if (is_one_of(name, {"--delay", "--ssh-delay", "--sshdelay"})) {
    const auto delay = parse_duration(value);
    options.delay = std::max(options.delay, delay.value_or(Seconds(0)));
    return delay.has_value();
  }
  if (name == "--retries") options.tries = to_number<int32_t>(value).value_or(1);
  options.has_time_out |= name == "--timeout";
  return true;
}

// Takes options from the front of `words`, up to the first word that is none, and returns how many words that was.
size_t take_options(std::span<const std::string> words, ParallelOptions& options) {
  size_t next = 0;
  while (next < words.size() && words[next].starts_with('-') && words[next] != "--") {
    const std::string_view word = words[next++];
    const bool is_long = word.starts_with("--");
    // Short options may be bundled, as in `-kj4`.
    for (size_t at = 1; at < word.size();) {
      const size_t end = is_long ? std::min(word.find('='), word.size()) : at + 1;
      const std::string name = "-" + std::string(word.substr(at, end - at));
      at = is_long ? end + 1 : end;
      if (is_among(name, known_flags())) continue;
      bool is_known = is_among(name, known_options_with_a_value());
      if (is_known && end < word.size()) is_known = take_value(name, word.substr(at), options);
      if (is_known && end == word.size()) is_known = next < words.size() && take_value(name, words[next++], options);
      if (!is_known && options.unknown.empty()) options.unknown = name;
      // Whether an unknown option takes a value cannot be told, so the next word is taken for one unless it is an
      // option.
      const bool may_have_a_value = !is_among(name, known_options_with_a_value()) && end == word.size();
      if (may_have_a_value && next < words.size() && !words[next].starts_with('-')) ++next;
      break;
    }
  }
  return next;
}

// As GNU parallel splits its standing options: quotes and backslashes count as in a shell, and nothing is expanded.
void add_shell_words(std::string_view line, std::vector<std::string>& found) {
  char open_quote = 0;
  bool is_in_a_word = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool was_in_a_word =
        std::exchange(is_in_a_word, open_quote != 0 || std::isspace(static_cast<unsigned char>(letter)) == 0);
    if (!is_in_a_word) continue;
    if (!was_in_a_word) found.emplace_back();
    if (letter == '\\' && open_quote != '\'' && at + 1 < line.size()) {
      found.back() += line[++at];
    } else if (letter == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (letter == '\'' || letter == '"')) {
      open_quote = letter;
    } else {
      found.back() += letter;
    }
  }
}

}  // namespace

ParallelOptions read_parallel_options(std::string_view standing, std::span<const std::string> command) {
  std::vector<std::string> standing_words;
  for (const std::string_view line : split(standing, '\n')) {
    if (!trim(line).starts_with('#')) add_shell_words(line, standing_words);
  }
  ParallelOptions options;
  // What is left is a command, and the options of another source may follow that.
  const auto rest = std::span(standing_words).subspan(take_options(standing_words, options));
  const auto hidden = std::ranges::find_if(rest, [](const std::string& word) { return word.starts_with('-'); });
  if (options.unknown.empty() && hidden != rest.end()) options.unknown = hidden->substr(0, hidden->find('='));
  take_options(arguments_of(launcher_of(Farm::parallel), command), options);

  // It runs such a Perl expression itself, before each task.
  const auto has_an_expression = [](const std::string& word) { return contains(word, "{="); };
  if (std::ranges::any_of(standing_words, has_an_expression) || std::ranges::any_of(command, has_an_expression))
    options.unknown = "{= =}";
  return options;
}

}  // namespace hangdog::model
