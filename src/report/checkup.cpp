#include "report/checkup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "report/wording.hpp"

namespace hangdog::report {
namespace {

// What is said of several nodes is said once.
std::string remark_lines(const std::vector<model::Remark>& remarks, size_t most) {
  std::vector<std::string> texts;
  std::map<std::string, std::vector<std::string>> hosts;
  for (const model::Remark& remark : remarks) {
    const std::string text = in_words(remark.observation);
    if (!hosts.contains(text)) texts.push_back(text);
    auto& said_of = hosts[text];
    if (!remark.host.empty()) said_of.push_back(remark.host);
  }
  std::string lines;
  for (size_t index = 0; index < std::min(texts.size(), most); ++index) {
    const std::string who = model::shortened(model::compress_hosts(hosts[texts[index]]), 40);
    lines += "  " + model::printable(who + (who.empty() ? "" : ": ") + model::shortened(texts[index], 400)) + "\n";
  }
  if (texts.size() > most) lines += fmt::format("  ... and {} more, which --json lists\n", texts.size() - most);
  return lines;
}

// So that "well" says what was tried.
std::string scope_lines(const model::Checkup& checkup) {
  constexpr size_t most_folders = 7;
  std::map<std::string, model::Seconds> slowest;
  size_t gpus = 0;
  size_t ports = 0;
  for (const model::Health& node : checkup.nodes) {
    gpus += node.hardware.gpus.size();
    ports += node.hardware.ports.size();
    for (const model::FolderHealth& folder : node.folders) {
      if (folder.answered_in && folder.error.empty() &&
          (slowest.size() < most_folders || slowest.contains(folder.path)))
        slowest[folder.path] = std::max(slowest[folder.path], *folder.answered_in);
    }
  }
  std::string lines = fmt::format("  On {}: CPU, memory, /dev/shm, left-over processes, {} and {}.\n",
                                  model::counted(checkup.nodes.size(), "node"), model::counted(gpus, "GPU"),
                                  model::counted(ports, "network port"));
  for (const auto& [path, time] : slowest)
    lines += fmt::format("  {}: where it answered, that took at most {:.1f} ms.\n", model::printable(path),
                         time.count() * 1000);
  return lines;
}

}  // namespace

std::vector<std::string> hosts_to_avoid(const model::Checkup& checkup) {
  std::vector<std::string> hosts;
  for (const model::Remark& problem : checkup.problems) {
    if (!problem.host.empty()) hosts.push_back(problem.host);
  }
  return model::sorted_hosts(std::move(hosts));
}

std::string checkup_text(const model::Checkup& checkup) {
  const auto avoid = hosts_to_avoid(checkup);
  const std::string all = model::counted(checkup.hosts.size(), "node");
  std::string text = "hangdog: ";
  if (!avoid.empty()) {
    text += fmt::format("{} of {} {} not well.\n", avoid.size(), all, avoid.size() == 1 ? "is" : "are");
  } else if (!checkup.problems.empty()) {
    text += "a file system is not well.\n";
  } else {
    text += fmt::format("found nothing wrong with {}.\n", checkup.unchecked.empty()
                                                              ? model::printable(model::named_hosts(checkup.hosts))
                                                              : fmt::format("{} of {}", checkup.nodes.size(), all));
  }
  if (!checkup.problems.empty()) text += "\n" + remark_lines(checkup.problems, 12);
  if (!checkup.notes.empty()) text += "\nWorth knowing\n" + remark_lines(checkup.notes, 6);
  text += "\nWhat was tried\n" + scope_lines(checkup);
  if (!checkup.unchecked.empty()) {
    text += fmt::format("  hangdog could not start on {}, and says nothing of {}.\n",
                        model::printable(model::named_hosts(checkup.unchecked)),
                        checkup.unchecked.size() == 1 ? "it" : "them");
  }
  if (!avoid.empty()) {
    text += fmt::format("\nSend this to the administrators, and meanwhile submit with\n  --exclude={}\n",
                        model::printable(model::shell_quoted(model::compress_hosts(avoid))));
  } else if (!checkup.problems.empty()) {
    text += "\nOther nodes will not help. Use another file system, and send this to the administrators.\n";
  }
  return text;
}

}  // namespace hangdog::report
