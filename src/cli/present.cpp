#include "cli/present.hpp"

#include <fmt/core.h>

#include "report/json.hpp"
#include "report/text.hpp"
#include "supervisor/archive.hpp"
#include "supervisor/console.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {

void Presentation::check() const {
  if (!out.empty()) supervisor::Archive(out).check();
}

void present(const model::Saved& saved, const Presentation& presentation) {
  const bool worth_saving = !presentation.out.empty() && saved.incident.verdict.state != model::State::moving;
  const std::string folder = worth_saving ? supervisor::Archive(presentation.out).save(saved, false) : "";
  sys::write_all(STDOUT_FILENO, presentation.json ? report::json_report(saved.incident)
                                                  : report::text_report(saved.incident, folder,
                                                                        supervisor::wants_colour(STDOUT_FILENO)));
}

ProgressLine::ProgressLine(const std::string& doing) {
  if (isatty(STDERR_FILENO) == 0) return;
  ticker_ = std::thread([this, doing] {
    std::string line;
    for (const sys::Instant start = sys::now(); !over_; sys::sleep_for(sys::Seconds(0.1))) {
      line = fmt::format("\rhangdog: {} ({:.0f} s) ", doing, (sys::now() - start).count());
      sys::write_all(STDERR_FILENO, line);
    }
    sys::write_all(STDERR_FILENO, "\r" + std::string(line.size(), ' ') + "\r");
  });
}

ProgressLine::~ProgressLine() {
  over_ = true;
  if (ticker_.joinable()) ticker_.join();
}

}  // namespace hangdog::cli
