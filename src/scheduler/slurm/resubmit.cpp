#include "scheduler/slurm/resubmit.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <stdexcept>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "scheduler/slurm/queue.hpp"
#include "sys/file.hpp"

namespace hangdog::scheduler {
namespace {

// Nothing else is waiting by now, and a busy controller can take this long.
constexpr sys::Seconds slurm_limit{60};

// Slurm runs its own copy of the script, so the arguments are those that follow that among our ancestors.
std::vector<std::string> script_arguments() {
  for (const pid_t pid : sys::own_ancestors()) {
    const std::string command = sys::read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
    const auto words = model::split(command, '\0');
    for (size_t at = 0; at + 1 < words.size(); ++at) {
      if (words[at].ends_with("/slurm_script")) return {words.begin() + at + 1, words.end() - 1};
    }
  }
  return {};
}

// "a100:2" of "gpu:a100:2", "gres:gpu:a100:2" or "cpu=4,gres/gpu:a100=2", as the release has it.
std::string gpus_asked_for(std::string_view resources) {
  Names asked;
  for (std::string_view item : model::split(resources, ',')) {
    if (item.starts_with("gres")) item.remove_prefix(std::min<size_t>(item.size(), 5));
    if (item != "gpu" && !model::starts_with_any(item, {"gpu:", "gpu="})) continue;
    std::string& gpus = asked.emplace_back(item.substr(std::min<size_t>(item.size(), 4)));
    std::ranges::replace(gpus, '=', ':');
    if (!model::to_number<int>(gpus.substr(gpus.rfind(':') + 1))) gpus += gpus.empty() ? "1" : ":1";
  }
  return model::join(asked, ",");
}

}  // namespace

std::string resubmit_slurm_job(const Allocation& allocation, std::vector<std::string> bad,
                               const sys::Environment& extra) {
  const std::string job = describe_slurm_job(allocation.job_name, slurm_limit);
  const sys::Fd script(memfd_create("script", MFD_CLOEXEC));
  sys::write_all(script.get(), answer_of({{"scontrol", "write", "batch_script", allocation.job_id, "-"}}, slurm_limit));
  lseek(script.get(), 0, SEEK_SET);

  for (auto& host : model::expand_hosts(job_field(job, "ExcNodeList")).value_or(std::vector<std::string>()))
    bad.push_back(std::move(host));
  sys::Launch launch{
      {"sbatch", "--parsable", "--export=ALL", "--open-mode=append", "--exclude=" + model::compress_hosts(bad)},
      sys::own_environment()};
  // What was given on sbatch's command line is not in the script.
  const auto carry = [&](const char* option, const std::string& value) {
    if (!value.empty()) launch.command.push_back(fmt::format("--{}={}", option, value));
  };
  for (const auto& [option, field] : {std::pair("nodes", "NumNodes"),
                                      {"time", "TimeLimit"},
                                      {"partition", "Partition"},
                                      {"account", "Account"},
                                      {"qos", "QOS"},
                                      {"constraint", "Features"},
                                      {"reservation", "Reservation"}}) {
    carry(option, job_field(job, field));
  }
  for (const auto& [option, name] : {std::pair("ntasks", "SLURM_NTASKS"),
                                     {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"},
                                     {"cpus-per-task", "SLURM_CPUS_PER_TASK"},
                                     {"mem", "SLURM_MEM_PER_NODE"},
                                     {"mem-per-cpu", "SLURM_MEM_PER_CPU"},

                                     {"job-name", "SLURM_JOB_NAME"},
                                     {"array", "SLURM_ARRAY_TASK_ID"}}) {
    carry(option, sys::variable(name).value_or(""));
  }
  for (const auto& [option, field] : {std::pair("gpus", "TresPerJob"),
                                      {"gpus-per-node", "TresPerNode"},
                                      {"gpus-per-socket", "TresPerSocket"},
                                      {"gpus-per-task", "TresPerTask"}})
    carry(option, gpus_asked_for(job_field(job, field)));
  const std::string folder = job_field(job, "WorkDir", true);
  carry("chdir", folder);
  launch.command.emplace_back("/dev/stdin");
  for (auto& argument : script_arguments()) launch.command.push_back(std::move(argument));

  std::erase_if(*launch.environment, [](const auto& entry) {
    return entry.first.starts_with("SLURM") && !entry.first.starts_with("SLURM_CONF");
  });
  for (const auto& [name, value] : extra) (*launch.environment)[name] = value;
  launch.input = script.get();
  launch.before_exec = [submitted_in = sys::variable("SLURM_SUBMIT_DIR").value_or(folder)] {
    if (chdir(submitted_in.c_str()) != 0) _exit(1);
  };
  const std::string answer = answer_of(std::move(launch), slurm_limit);
  return answer.substr(0, answer.find_first_of(";\n"));
}

}  // namespace hangdog::scheduler
