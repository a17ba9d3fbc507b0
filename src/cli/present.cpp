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
  const std::string folder =
      presentation.out.empty()
          ? ""
          : supervisor::Archive(presentation.out, !presentation.of_another_user).save(saved, rerun, false);
  sys::write_all(STDOUT_FILENO, presentation.json ? report::json_report(saved.incident)
                                                  : report::text_report(saved.incident, folder,
                                                                        supervisor::wants_colour(STDOUT_FILENO)));
}

}  // namespace hangdog::cli
