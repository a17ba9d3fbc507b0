#include "model/settings.hpp"

#include <algorithm>
#include <iterator>

namespace hangdog::model {

const std::string* setting_of(const Process& process, const std::string& attribute) {
  for (const Settings* settings : {process.own_settings.get(), process.settings.get()}) {
    if (const auto found = settings->find(attribute); found != settings->end()) return &found->second;
  }
  return nullptr;
}

Settings all_settings_of(const Process& process) {
  Settings all = *process.own_settings;
  all.insert(process.settings->begin(), process.settings->end());
  return all;
}

void merge_settings(std::vector<Process>& processes) {
  std::map<std::string, std::vector<Process*>> by_attributes;
  for (Process& process : processes) {
    std::string attributes;
    for (const auto& entry : *process.settings) attributes.append(entry.first).push_back('\0');
    if (!attributes.empty() && process.own_settings->empty()) by_attributes[attributes].push_back(&process);
  }
  for (const auto& [attributes, alike] : by_attributes) {
    Settings common = *alike[0]->settings;
    for (const Process* process : alike)
      std::erase_if(common, [&](const auto& entry) { return process->settings->at(entry.first) != entry.second; });
    const Shared<Settings> shared = std::move(common);
    for (Process* process : alike) {
      Settings own;
      std::set_difference(process->settings->begin(), process->settings->end(), shared->begin(), shared->end(),
                          std::inserter(own, own.end()));
      if (!own.empty()) process->own_settings = std::move(own);
      process->settings = shared;
    }
  }
}

}  // namespace hangdog::model
