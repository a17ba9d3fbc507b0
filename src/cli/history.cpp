#include <ctime>

#include "cli/commands.hpp"
#include "history/store.hpp"
#include "history/wording.hpp"
#include "model/text.hpp"
#include "supervisor/console/console.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {

int history(const HistoryOptions& options) {
  constexpr size_t most_named = 20;
  const std::string folder = history::default_folder();
  const int64_t now = std::time(nullptr);
  const int64_t since = now - static_cast<int64_t>(options.expiry.count());
  history::Ledger ledger;
  const auto skipped = history::load(folder, since, [&](const history::Record& record) { ledger.add(record); });
  for (size_t index = 0; index < std::min(skipped.size(), most_named); ++index)
    supervisor::say("skipped " + model::printable(skipped[index]));
  if (skipped.size() > most_named)
    supervisor::say("skipped " + model::counted(skipped.size(), "file") + " in all, which --json lists");
  if (!options.import.empty()) {
    const auto imported = history::import_sacct(options.import, folder, ledger, since, now);
    for (const std::string& note : history::import_notes(imported, options.expiry)) supervisor::say(note);
  }
  const history::Findings findings = history::analyse(ledger);
  if (options.exclude_list) {
    if (!findings.suspects.empty()) sys::write_all(STDOUT_FILENO, history::exclude_list(findings) + "\n");
  } else {
    sys::write_all(STDOUT_FILENO, options.json ? history::findings_json(findings, options.expiry, skipped)
                                               : history::findings_text(findings, options.expiry));
  }
  return 0;
}

}  // namespace hangdog::cli
