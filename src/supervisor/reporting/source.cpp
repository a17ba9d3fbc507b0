#include "supervisor/reporting/source.hpp"

#include <sys/stat.h>

#include "model/text.hpp"
#include "report/mask.hpp"
#include "supervisor/console/console.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

// The report can do without the source.
constexpr sys::Seconds source_limit{0.5};

}  // namespace

std::vector<model::Quote> source_around(const model::Incident& incident) {
  constexpr int64_t lines_each_side = 6;
  const auto& where = incident.verdict.where;
  if (!where || where->line <= 0 || where->file.empty()) return {};
  const std::string path = where->file.starts_with("/") ? where->file : incident.job.folder + "/" + where->file;
  const auto text = sys::in_child(source_limit, [&] {
    struct stat status {};
    const bool plain = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    return plain ? sys::read_file(path, size_t{8} << 20).value_or("") : "";
  });
  if (!text || text->empty()) return {};
  const auto lines =
      model::split(std::string_view(*text).substr(0, text->size() - (text->ends_with('\n') ? 1 : 0)), '\n');
  const auto count = static_cast<int64_t>(lines.size());
  // A file that is too short is not the one that the program was built from.
  if (where->line > count) return {};
  std::vector<model::Quote> quotes;
  for (int64_t line = std::max<int64_t>(1, where->line - lines_each_side);
       line <= std::min(count, where->line + lines_each_side); ++line) {
    quotes.push_back({path, line, mask().text(std::string(lines[line - 1]))});
  }
  return quotes;
}

}  // namespace hangdog::supervisor
