#include "cli/present.hpp"

#include "report/json.hpp"
#include "report/mask.hpp"
#include "report/text.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/archive.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {

void Presentation::check() const {
  if (!out.empty()) supervisor::Archive(out).check();
}

void present(model::Saved saved, const std::string& rerun, const Presentation& presentation) {
  supervisor::mask().apply_to(saved);
  const bool worth_saving = !presentation.out.empty() && saved.incident.verdict.state != model::State::moving;
  const std::string folder = worth_saving ? supervisor::Archive(presentation.out).save(saved, rerun, false) : "";
  sys::write_all(STDOUT_FILENO, presentation.json ? report::json_report(saved.incident)
                                                  : report::text_report(saved.incident, folder,
                                                                        supervisor::wants_colour(STDOUT_FILENO)));
}

}  // namespace hangdog::cli
