#include "model/gnu_parallel.hpp"

#include <algorithm>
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
  options.halts |= name.starts_with("--halt");
  return true;
}

// Takes options from the front of `words`, up to the first word that is none, and returns how many words that was.
size_t take_options(std::span<const std::string_view> words, ParallelOptions& options) {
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

}  // namespace

ParallelOptions read_parallel_options(std::string_view standing, std::span<const std::string> command) {
  std::vector<std::string_view> standing_words;
  for (const std::string_view line : split(standing, '\n')) {
    if (trim(line).starts_with('#')) continue;
    std::ranges::copy(words(line), std::back_inserter(standing_words));
  }
  ParallelOptions options;
  const size_t taken = take_options(standing_words, options);
  // What is left is a command, or the rest of a quoted value, and more options may follow that.
  const auto is_an_option = [](std::string_view word) { return word.starts_with('-'); };
  const auto hidden = std::ranges::find_if(std::span(standing_words).subspan(taken), is_an_option);
  if (options.unknown.empty() && hidden != std::span(standing_words).end())
    options.unknown = hidden->substr(0, hidden->find('='));

  const auto arguments = arguments_of(launcher_of(Farm::parallel), command);
  take_options(std::vector<std::string_view>(arguments.begin(), arguments.end()), options);
  return options;
}

}  // namespace hangdog::model
