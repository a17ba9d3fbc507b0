#include "report/html.hpp"

#include <fmt/core.h>

#include <map>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "report/admins.hpp"
#include "report/html/pictures.hpp"
#include "report/phrases.hpp"
#include "report/vetoes.hpp"

namespace hangdog::report {
namespace {

constexpr std::string_view page_template =
#include "report/html/page.html.inc"
    ;
constexpr std::string_view page_style =
#include "report/html/style.css.inc"
    ;
constexpr std::string_view page_script =
#include "report/html/pictures.js.inc"
    ;

constexpr size_t most_items = 24;

std::string escaped(std::string_view text, size_t limit = 700) {
  std::string html;
  for (const char letter : model::printable(model::shortened(text, limit))) {
    if (model::contains("&<>\"", {&letter, 1})) {
      html += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      html += letter;
    }
  }
  return html;
}

std::string code_line(std::string_view line) {
  std::string spaced;
  for (const char letter : line.substr(0, line.find('\r'))) spaced += letter == '\t' ? "    " : std::string(1, letter);
  return escaped(spaced, 300);
}

std::string section_of(std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format("<section><h2>{}</h2>\n{}</section>\n", escaped(title), body);
}

// A browser would break an option at any of its hyphens.
std::string with_whole_options(const std::string& html) {
  std::vector<std::string> words;
  for (const std::string_view word : model::split(html, ' ')) {
    const bool option = model::starts_with_any(word, {"--", "(--"}) && word.size() < 40;
    words.push_back(option ? fmt::format("<span class=\"tight\">{}</span>", word) : std::string(word));
  }
  return model::join(words, " ");
}

std::string bullets(const std::vector<std::string>& items) {
  std::string html;
  for (size_t index = 0; index < std::min(items.size(), most_items); ++index)
    html += "<li>" + with_whole_options(escaped(items[index])) + "</li>\n";
  if (items.size() > most_items)
    html += fmt::format("<li>... and {} more in report.json</li>\n", items.size() - most_items);
  return html.empty() ? "" : "<ul>\n" + html + "</ul>\n";
}

std::string quoted_output(const std::vector<model::Quote>& quotes) {
  std::string html;
  for (size_t index = 0; index < std::min(quotes.size(), most_items); ++index) {
    const model::Quote& quote = quotes[index];
    if (index == 0 || quote.file != quotes[index - 1].file)
      html += fmt::format("{}<p class=\"aside\">{}</p><pre tabindex=\"0\">", index == 0 ? "" : "</pre>",
                          escaped(quote.file, 300));
    html += (quote.line == 0 ? "" : fmt::format("<span class=\"number\">{}</span>", quote.line)) +
            code_line(quote.text) + "\n";
  }
  return html.empty() ? "" : html + "</pre>\n";
}

std::string differences_of(const model::Verdict& verdict) {
  if (verdict.differences.empty()) return "";
  std::string html = fmt::format("<table><tr><td></td><th>{}</th><th>The others</th></tr>\n",
                                 model::capitalised(verdict.singled_out().named()));
  for (size_t index = 0; index < std::min(verdict.differences.size(), most_items); ++index) {
    const model::Difference& difference = verdict.differences[index];
    html += fmt::format("<tr><th scope=\"row\">{}</th><td>{}</td><td>{}</td></tr>\n",
                        escaped(label_of(difference), 100), escaped(value_of(difference, difference.culprits), 300),
                        escaped(value_of(difference, difference.others), 300));
  }
  return html + "</table>\n";
}

std::string place_in_source(const model::Verdict& verdict, const std::vector<model::Quote>& source) {
  if (!verdict.where) return "";
  const model::Place& where = *verdict.where;
  std::string html = fmt::format("<p><code>{}</code>", escaped(where.function, 300));
  if (where.line != 0) html += fmt::format(", line {} of <code>{}</code>", where.line, escaped(where.file, 300));
  html += "</p>\n";
  if (source.empty()) return html;
  html += "<pre tabindex=\"0\">";
  for (const model::Quote& quote : source) {
    const bool here = quote.line == where.line;
    const std::string line = fmt::format("<span class=\"number\">{}{}</span>{}\n", here ? "&#9654; " : "", quote.line,
                                         code_line(quote.text));
    html += here ? "<mark>" + line + "</mark>" : line;
  }
  return html + "</pre>\n<p class=\"aside\">This is the file as it was when the report was made.</p>\n";
}

std::string glossary_of(const model::Incident& incident) {
  const auto is_in_mpi = [](const model::Group& group) { return model::contains(group.doing, "MPI"); };
  if (incident.job.mpi_library.empty() && std::ranges::none_of(incident.verdict.groups, is_in_mpi))
    return "<li>A <b>collective call</b>, such as all_reduce, is one that all ranks of a group must make "
           "together.</li>\n";
  return "<li><b>MPI</b> is the library through which ranks talk. A rank in a call such as MPI_Recv is waiting for "
         "others, even at 100% CPU.</li>\n"
         "<li>A <b>collective call</b>, such as MPI_Barrier, is one that all ranks of a group (a <b>communicator</b>) "
         "must make together.</li>\n";
}

std::string about_the_job(const model::Incident& incident) {
  const model::Job& job = incident.job;
  const std::pair<const char*, std::string> rows[] = {
      {"Command", model::shell_line(job.command)},
      {"Folder", job.folder},
      {"Nodes", model::compress_hosts(job.hosts)},
      {"Cores", job.cores > 0 ? model::with_commas(job.cores) : ""},
      {"MPI", job.mpi_library},
      {"Had run for", job.age.count() > 0 ? model::spoken(job.age) : ""},
      {"Time left", job.time_left ? model::spoken(*job.time_left) : ""},
      {"Seen at", incident.taken_at > 0 ? time_stamp(incident.taken_at) : ""},
  };
  std::string html;
  for (const auto& [name, value] : rows) {
    if (!value.empty())
      html += fmt::format("<tr><th scope=\"row\">{}</th><td>{}</td></tr>\n", name, escaped(value, 2000));
  }
  return html.empty() ? "" : "<table>\n" + html + "</table>\n";
}

// In one pass, so that nothing that is put in is taken for a blank.
std::string filled(std::string_view form, const std::map<std::string_view, std::string>& blanks) {
  std::string page;
  for (size_t open = 0; (open = form.find("{{")) != std::string_view::npos;) {
    const size_t close = form.find("}}", open);
    page.append(form.substr(0, open)).append(blanks.at(form.substr(open + 2, close - open - 2)));
    form.remove_prefix(close + 2);
  }
  return page.append(form);
}

}  // namespace

std::string html_report(const model::Incident& incident, const std::vector<model::Quote>& source,
                        const model::Evidence& evidence) {
  const model::Verdict& verdict = incident.verdict;
  std::vector<std::string> advice = verdict.advice;
  if (concerns_admins(incident))
    advice.emplace_back("admins.txt, beside this file, is a message for the administrators, ready to send.");
  const std::string headline_text = model::capitalised(headline(incident));
  const size_t stop = headline_text.find(". ");
  const std::string aside = stop == std::string::npos ? "" : headline_text.substr(stop + 2) + " ";
  return filled(page_template,
                {{"style", std::string(page_style)},
                 {"script", std::string(page_script)},
                 {"data", pictures_json(incident, evidence)},
                 {"version", HANGDOG_VERSION},
                 {"glossary", glossary_of(incident)},
                 {"state", std::string(model::name_of(verdict.state))},
                 {"cause", verdict.cause ? fmt::format(" &middot; {}", model::name_of(*verdict.cause)) : ""},
                 {"headline", escaped(headline_text.substr(0, stop == std::string::npos ? stop : stop + 1))},
                 {"summary", escaped(verdict.summary)},
                 {"aside", escaped(aside + incident.action)},
                 {"advice", section_of("What to do", bullets(advice)) +
                                section_of("Checkpoints", bullets(incident.checkpoint_advice))},
                 {"evidence", section_of("From the job's output", quoted_output(verdict.quotes)) +
                                  section_of("What hangdog saw", bullets(facts_with_veto(verdict))) +
                                  section_of(fmt::format("What sets {} apart", verdict.singled_out().named()),
                                             differences_of(verdict)) +
                                  section_of("What hangdog could not see", bullets(verdict.unseen))},
                 {"source", section_of("Where in the program", place_in_source(verdict, source))},
                 {"job", section_of("The job", about_the_job(incident))}});
}

}  // namespace hangdog::report
