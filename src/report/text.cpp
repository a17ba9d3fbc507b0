#include "report/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "report/admins.hpp"
#include "report/phrases.hpp"
#include "report/vetoes.hpp"

namespace hangdog::report {
namespace {

using Lines = std::vector<std::string>;
using model::State;

constexpr size_t most_lines = 40;
constexpr size_t width = 116;

// Words, but so that commands can be copied: all between backquotes is one piece, and an option stays with the word
// before it.
Lines unbreakable_pieces(const std::string& text) {
  constexpr size_t longest = 80;
  Lines pieces;
  for (const std::string_view word : model::words(text)) {
    const bool joins = !pieces.empty() && pieces.back().size() < longest &&
                       (word.starts_with("--") || std::ranges::count(pieces.back(), '`') % 2 == 1);
    (joins ? pieces.back().append(" ") : pieces.emplace_back()).append(word);
  }
  return pieces;
}

Lines wrapped(const std::string& text, const std::string& indent) {
  // Such a line is there to be copied.
  if (text.starts_with(" ")) return {indent + model::printable(text)};
  Lines lines{indent};
  const std::string safe = model::printable(model::shortened(text, 700));
  for (const std::string& word : unbreakable_pieces(safe)) {
    if (lines.back().size() > indent.size() && lines.back().size() + 1 + word.size() > width) lines.push_back(indent);
    lines.back().append(lines.back().size() > indent.size() ? " " : "").append(word);
  }
  return lines;
}

Lines table(std::vector<Lines> rows) {
  std::vector<size_t> widths;
  for (Lines& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = model::printable(model::shortened(row[column], column + 1 == row.size() ? 100 : 56));
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  Lines lines;
  for (const Lines& row : rows) {
    std::string line = "  ";
    for (size_t column = 0; column < row.size(); ++column) {
      if (widths[column] > 0) line += row[column] + std::string(widths[column] - row[column].size() + 3, ' ');
    }
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return lines;
}

// Items are dropped from its end while the report is too long.
struct Section {
  std::string title;
  std::vector<Lines> items;
  size_t least = 1;
  std::string noun;  // for "... and 7 more groups"; empty to drop in silence
  size_t dropped = 0;

  Lines lines(bool colour) const {
    if (items.empty()) return {};
    Lines all{""};
    if (!title.empty()) all.push_back(colour ? "\x1b[1m" + title + "\x1b[0m" : title);
    for (const Lines& item : items) all.insert(all.end(), item.begin(), item.end());
    if (dropped > 0 && !noun.empty())
      all.push_back(fmt::format("  ... and {} more {} in report.json", model::with_commas(dropped), noun));
    return all;
  }
};

Section paragraphs(std::string title, const Lines& texts, size_t least) {
  Section section{std::move(title), {}, least};
  for (size_t index = 0; index < std::min(texts.size(), most_lines); ++index)
    section.items.push_back(wrapped(texts[index], "  "));
  return section;
}

Section rows_of(std::string title, std::vector<Lines> rows, size_t total, size_t least, std::string noun) {
  Section section{std::move(title), {}, least, std::move(noun), total - rows.size()};
  for (auto& line : table(std::move(rows))) section.items.push_back({std::move(line)});
  return section;
}

Section group_table(const model::Verdict& verdict) {
  constexpr size_t most_rows = 8;
  // The culprits are never the ones left out.
  size_t culprits_left = std::min<size_t>(
      std::count_if(verdict.groups.begin(), verdict.groups.end(), [](const auto& group) { return group.culprit; }),
      most_rows - 2);
  size_t others_left = most_rows - culprits_left;
  std::vector<Lines> rows;
  for (const model::Group& group : verdict.groups) {
    size_t& left = group.culprit ? culprits_left : others_left;
    if (left == 0) continue;
    --left;
    const model::Place place = group.where.value_or(model::Place{});
    rows.push_back(
        {members_of(group), model::compress_hosts(group.hosts), group.doing, place.function, file_and_line(place)});
  }
  return rows_of("", std::move(rows), verdict.groups.size(), most_rows, "groups");
}

Section task_table(const model::Verdict& verdict) {
  std::vector<const model::TaskVerdict*> tasks;
  for (const auto& task : verdict.tasks) tasks.push_back(&task);
  std::stable_partition(tasks.begin(), tasks.end(), [&](const auto* task) { return is_culprit(*task, verdict); });
  std::vector<Lines> rows;
  for (size_t index = 0; index < std::min<size_t>(tasks.size(), 16); ++index) {
    const model::TaskVerdict& task = *tasks[index];
    const model::Place place = task.where.value_or(model::Place{});
    const std::string folder = task.folder.empty() || !task.finding ? "" : "   (in " + task.folder + ")";
    rows.push_back({fmt::format("task {}", task.number), std::string(model::name_of(task.state)), task.host,
                    place.function, file_and_line(place),
                    (task.rule.output.empty() ? task.command : task.rule.name + " for " + task.rule.output) + folder});
  }
  return rows_of("", std::move(rows), tasks.size(), 6, "tasks");
}

Section difference_table(const model::Verdict& verdict) {
  std::vector<Lines> rows;
  for (size_t index = 0; index < std::min<size_t>(verdict.differences.size(), 5); ++index) {
    const model::Difference& difference = verdict.differences[index];
    rows.push_back({label_of(difference), value_of(difference, difference.culprits),
                    "the others: " + value_of(difference, difference.others)});
  }
  return rows_of(fmt::format("What sets {} apart", verdict.singled_out().named()), std::move(rows),
                 verdict.differences.size(), 3, "differences");
}

Section quotations(const model::Verdict& verdict) {
  if (verdict.quotes.empty()) return {};
  const bool numbered = verdict.quotes[0].line != 0;
  Section section{
      numbered ? "What the logs say" : "The job's last words, from " + model::printable(verdict.quotes[0].file),
      {},
      5,
      "lines"};
  for (size_t index = 0; index < std::min(verdict.quotes.size(), most_lines); ++index) {
    const model::Quote& quote = verdict.quotes[index];
    const std::string source = numbered ? fmt::format("{}:{}: ", model::base_name(quote.file), quote.line) : "| ";
    section.items.push_back({"  " + model::printable(source + model::shortened(quote.text, 200))});
  }
  section.dropped = verdict.quotes.size() - section.items.size();
  return section;
}

Section closing_of(const model::Incident& incident, const std::string& folder) {
  if (folder.empty()) return incident.action.empty() ? Section() : Section{"", {wrapped(incident.action, "")}};
  const std::string evidence = "Evidence: " + folder + (folder.ends_with('/') ? "" : "/");
  return {
      "",
      {wrapped(incident.action.empty() ? evidence : incident.action + " " + evidence, ""),
       wrapped(
           concerns_admins(incident)
               ? "There, admins.txt is a message for the administrators, ready to send, and report.html has pictures."
               : "There, report.html has pictures. Attach it when you ask for help.",
           "")}};
}

}  // namespace

std::string text_report(const model::Incident& incident, const std::string& folder, bool colour) {
  const model::Verdict& verdict = incident.verdict;
  std::vector<Section> sections{{"", {wrapped(verdict.summary, "")}},
                                quotations(verdict),
                                verdict.tasks.empty() ? group_table(verdict) : task_table(verdict),
                                paragraphs("", facts_with_veto(verdict), 3),
                                difference_table(verdict),
                                paragraphs("What hangdog could not see", verdict.unseen, 1),
                                paragraphs("What to do", verdict.advice, 2),
                                paragraphs("Checkpoints", incident.checkpoint_advice, 2)};
  sections.push_back(closing_of(incident, folder));
  const auto length = [&] {
    size_t lines = 1;
    for (const Section& section : sections) lines += section.lines(false).size();
    return lines;
  };
  // First what each has beyond its due, then anything but the summary, the table and the closing line.
  for (const bool hard : {false, true}) {
    while (length() > most_lines) {
      const auto spare = [&](const Section& section) {
        return static_cast<int>(section.items.size()) -
               static_cast<int>(hard && &section != &sections[2] ? 0 : section.least);
      };
      Section& longest = *std::max_element(sections.begin() + 1, sections.begin() + 8,
                                           [&](const auto& a, const auto& b) { return spare(a) < spare(b); });
      if (spare(longest) <= 0) break;
      longest.items.pop_back();
      ++longest.dropped;
    }
  }
  const char* tint = verdict.state == State::moving || verdict.state == State::finished ? "\x1b[1;32m"
                     : verdict.state == State::suspect                                  ? "\x1b[1;33m"
                                                                                        : "\x1b[1;31m";
  std::string text = fmt::format("{}hangdog: {}{}\n", colour ? tint : "", model::printable(headline(incident)),
                                 colour ? "\x1b[0m" : "");
  for (const Section& section : sections) {
    for (const auto& line : section.lines(colour)) text += line + "\n";
  }
  return text;
}

}  // namespace hangdog::report
