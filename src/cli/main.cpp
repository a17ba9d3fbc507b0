// Options in, exit status out. Newer CLI11 wraps footers at 80 columns, so theirs are shorter, to keep examples whole.
#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/config.hpp"
#include "model/text.hpp"
#include "supervisor/command/signals.hpp"
#include "supervisor/console/console.hpp"
#include "sys/children.hpp"

namespace hangdog::cli {
namespace {

using Action = std::function<int()>;

model::Seconds duration_in(const std::string& text, const std::string& option) {
  const auto length = model::parse_duration(text);
  if (!length || *length <= model::Seconds(0))
    throw CLI::ValidationError(option, "'" + text + "' is no length of time; write 90s, 5m, 1.5h, 2d or D-HH:MM:SS");
  return *length;
}

template <typename Target>
CLI::Option* add_duration(CLI::App& command, const std::string& name, Target& target, const std::string& help) {
  const auto set = [&target, name](const std::string& text) { target = duration_in(text, name); };
  return command.add_option_function<std::string>(name, set, help)->type_name("T");
}

void add_presentation(CLI::App& command, Presentation& presentation) {
  command.add_option("--out", presentation.out, "Also save the report in this folder")->type_name("DIR");
  command.add_flag("--json", presentation.json, "Print JSON instead of text");
}

void add_run(CLI::App& app, Action& action, const std::vector<std::string>& after_dashes, const FilesInUse& files) {
  static supervisor::RunOptions options;
  CLI::App& command = *app.add_subcommand("run", "Run a job, and end and explain it if it hangs");
  command.footer(
      "Each option has a variable too, such as HANGDOG_MAX_SILENCE.\n"
      "Exit status: the job's own; 124 if a hung job or task was ended; 125 for a\n"
      "wrong option; 126 or 127 if the command could not run.\n\nExamples:\n  hangdog run -- srun ./solver case.ini\n"
      "  hangdog run --max-silence 30m -- parallel -a tasks.txt\n  hangdog run --progress 'step ([0-9]+)' -- mpirun -n "
      "64 ./model");
  command
      .add_option("--out", options.out,
                  "Folder for reports (default: hangdog-JOBID, made once a job that failed is over)")
      ->type_name("DIR");
  add_duration(command, "--patience", options.rules.patience,
               "How long a job may go without progress before it is questioned (default: 5m)");
  const auto max_silence = [](const std::string& text) {
    options.rules.learns = text == "auto";
    if (!options.rules.learns) options.rules.max_silence = duration_in(text, "--max-silence");
  };
  command
      .add_option_function<std::string>(
          "--max-silence", max_silence,
          "Your word that no healthy stretch without progress lasts longer; auto learns that from earlier runs")
      ->type_name("T|auto");
  command
      .add_option("--progress", options.progress,
                  "Count only a new value of this pattern's first group in the output as progress")
      ->type_name("REGEX");
  const auto on_hang = [](const std::string& choice) {
    using supervisor::OnHang;
    if (!model::is_one_of(choice, {"kill", "cancel", "report", "restart"}))
      throw CLI::ValidationError("--on-hang", "'" + choice + "' is not kill, cancel, report or restart");
    options.on_hang = choice == "kill"     ? OnHang::kill
                      : choice == "cancel" ? OnHang::cancel
                      : choice == "report" ? OnHang::report
                                           : OnHang::restart;
  };
  command.add_option_function<std::string>("--on-hang", on_hang, "What to do with a hung job (default: kill)")
      ->type_name("kill|cancel|report|restart");
  const CLI::Range count(0, 1000000);
  command.add_option("--retries", options.retries, "Restarts in a row that may bring no newer checkpoint (default: 3)")
      ->check(count)
      ->option_text("N");
  command.add_option("--checkpoint", options.checkpoint, "Pattern of the job's checkpoint files")->type_name("GLOB");
  command.add_option("--resume", options.resume, "Shell command that resumes from {checkpoint}")->type_name("COMMAND");
  command
      .add_option("--spare-nodes", options.spare_nodes, "Hold back this many nodes, to replace bad ones on a restart")
      ->check(count)
      ->option_text("N");
  command.add_flag("--resubmit", options.resubmit,
                   "With a bad node and no spare, submit the batch script again without it");
  command.add_flag_function(
      "--no-recorder", [](int64_t set) { options.recorder = set <= 0; }, "Do not load hangdog's library into the job");
  command.add_flag("--tasks", options.tasks, "The command's children are independent tasks");
  command.add_option("--hosts", options.hosts, "Nodes to watch over ssh: a host file, or a list such as n[1-4]")
      ->type_name("HOSTS");
  command.add_option("--notify", options.notify, "Shell command to run on each incident, with the report's path added")
      ->type_name("COMMAND");
  for (CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    std::string name = "HANGDOG_" + option->get_lnames()[0];
    std::transform(name.begin(), name.end(), name.begin(),
                   [](char letter) { return letter == '-' ? '_' : std::toupper(letter); });
    option->envname(name)->take_last();
  }
  command.add_option("COMMAND", options.command, "The job, after --");
  command.positionals_at_end();
  command.callback([&] {
    options.command.insert(options.command.end(), after_dashes.begin(), after_dashes.end());
    action = [&files, without_files = options] { return cli::run(options, without_files, files); };
  });
}

void add_why(CLI::App& app, Action& action) {
  static WhyOptions options;
  CLI::App& command =
      *app.add_subcommand("why", "Say what a running job is waiting for, or why it is slow, and change nothing");
  command.footer(
      "Exit status: 0 moving; 1 suspect or hung; 2 could not look.\n\nExamples:\n  hangdog why 4711\n  hangdog why "
      "--pid 31337 --watch 30s");
  CLI::Option* job = command.add_option("JOBID", options.job, "A Slurm job (default: your one running job)");
  command.add_option("--pid", options.pid, "A process on this machine, with its descendants")
      ->type_name("PID")
      ->excludes(job);
  add_duration(command, "--watch", options.survey.length, "How long to watch (default: 10s)");
  add_presentation(command, options.presentation);
  command.add_flag("--here", options.here)->group("");
  command.add_flag("--stored", options.stored)->group("");
  command.add_flag("--brief", options.survey.brief)->group("");
  command.callback([&] { action = [] { return why(options); }; });
}

void add_status(CLI::App& app, Action& action) {
  static StatusOptions options;
  CLI::App& command = *app.add_subcommand("status", "Look at many running jobs, and print a line for each");
  command.footer(
      "Exit status: 0 none is stuck; 1 some job is suspect or hung; 2 could not look\nat all of them.\n\nExamples:\n"
      "  hangdog status\n  hangdog status 4711 4712\n  hangdog status --all --prometheus hangdog.prom");
  command.add_option("JOBID", options.sweep.jobs, "Slurm jobs or arrays (default: your running jobs)");
  CLI::Option* user =
      command.add_option("--user", options.sweep.user, "The running jobs of this user (for root)")->type_name("USER");
  command.add_flag("--all", options.sweep.all, "The running jobs of all users (for root)")->excludes(user);
  add_duration(command, "--watch", options.sweep.watch, "How long to watch each (default: 10s)");
  command.add_option("--at-once", options.sweep.at_once, "How many to look at side by side (default: 64)")
      ->check(CLI::Range(1, 1024))
      ->option_text("N");
  command.add_option("--notify", options.notify, "Shell command to run once for each job that has got stuck")
      ->type_name("COMMAND");
  command.add_option("--prometheus", options.prometheus, "Also write metrics to this file, for node_exporter")
      ->type_name("FILE");
  command.add_flag("--json", options.json, "Print JSON instead of text");
  command.callback([&] { action = [] { return status(options); }; });
}

void add_explain(CLI::App& app, Action& action) {
  static ExplainOptions options;
  CLI::App& command =
      *app.add_subcommand("explain", "Explain a finished job from its logs, or replay a saved incident");
  command.footer("Examples:\n  hangdog explain slurm-4711.out\n  hangdog explain hangdog-4711");
  command.add_option("FILE", options.files, "Output files of one job, or a report folder")->required();
  add_presentation(command, options.presentation);
  command.callback([&] { action = [] { return explain(options); }; });
}

void add_history(CLI::App& app, Action& action) {
  static HistoryOptions options;
  CLI::App& command = *app.add_subcommand("history", "Say which nodes keep failing");
  command.footer(
      "Examples:\n  sacct -PD -S now-30days \\\n    -o JobID,JobIDRaw,JobName,State,ExitCode,End,NodeList |\n"
      "    hangdog history --import -\n  sbatch --exclude=\"$(hangdog history --exclude-list)\" job.sh");
  command.add_option("--import", options.import, "First add the jobs in this output of sacct -P")->type_name("FILE");
  add_duration(command, "--expire", options.expiry, "Leave out runs older than this (default: 30d)");
  CLI::Option* json = command.add_flag("--json", options.json, "Print JSON instead of text");
  command.add_flag("--exclude-list", options.exclude_list, "Print only the suspects, for sbatch --exclude")
      ->excludes(json);
  command.callback([&] { action = [] { return history(options); }; });
}

void add_check(CLI::App& app, Action& action) {
  static CheckOptions options;
  CLI::App& command = *app.add_subcommand("check", "Say whether this allocation's nodes and mounts are well");
  command.footer(
      "Run it inside a job or an salloc.\nExit status: 0 all well; 1 something is not; 2 could not look.\n\n"
      "Examples:\n  hangdog check\n  salloc -N 16 hangdog check");
  command.add_option("--hosts", options.hosts, "Nodes to check over ssh: a host file, or a list such as n[1-4]")
      ->type_name("HOSTS");
  command.add_flag("--json", options.json, "Print JSON instead of text");
  command.callback([&] { action = [] { return check(options); }; });
}

void add_agent(CLI::App& app, Action& action) {
  static AgentOptions options;
  CLI::App& command = *app.add_subcommand("agent")->group("");
  command.add_flag("--local", options.local);
  command.add_option("--host", options.host);
  command.add_option("--invitation", options.invitation_file);
  command.callback([&] { action = [] { return agent(options); }; });
}

// Throws std::invalid_argument if a file may not set it.
CLI::Option& option_for(const Setting& setting, CLI::App& app) {
  const auto commands = app.get_subcommands(
      [&](const CLI::App* one) { return one->get_name() == setting.command && !one->get_group().empty(); });
  if (commands.empty()) throw std::invalid_argument("[" + setting.command + "] is no command of hangdog's");
  CLI::Option* option = commands[0]->get_option_no_throw("--" + setting.option);
  if (option == nullptr || option->get_group().empty())
    throw std::invalid_argument("'" + setting.option + "' is no option of `hangdog " + setting.command +
                                "`; its --help lists them");
  // These say what one call is about.
  if (model::is_one_of(setting.option, {"help", "pid", "user", "all", "import", "exclude-list", "json"}))
    throw std::invalid_argument("'" + setting.option + "' can only be given on the command line");
  return *option;
}

// False if an option or a variable has set it, or an earlier file.
bool set_unless_it_is_set(CLI::Option& option, const std::string& value) {
  if (option.count() > 0) return false;
  try {
    option.add_result(value)->run_callback();
  } catch (const CLI::Error&) {
    option.clear();
    throw;
  }
  return true;
}

FilesInUse apply_config(CLI::App& app, CLI::App& command) {
  const auto is_for_ourselves = [](const CLI::Option* option) {
    return option->get_group().empty() && option->count() > 0;
  };
  if (command.get_group().empty() || std::ranges::any_of(command.get_options(), is_for_ourselves)) return {};
  const CLI::Option* on_hang = command.get_option_no_throw("--on-hang");
  FilesInUse files{.on_hang_is_given = on_hang != nullptr && on_hang->count() > 0};
  Config config = read_config();
  for (const Setting& setting : config.settings) {
    try {
      CLI::Option& option = option_for(setting, app);
      if (setting.command == command.get_name() && set_unless_it_is_set(option, setting.value))
        files.settings.push_back(setting.option + " at " + setting.origin);
    } catch (const std::exception& error) {
      config.faults.push_back(setting.origin + ": " + error.what());
    }
  }
  config.faults.resize(std::min<size_t>(config.faults.size(), 5));
  files.faults = model::join(config.faults, "; ");
  if (on_hang == nullptr && !files.faults.empty()) throw std::invalid_argument(files.faults);
  return files;
}

int dispatch(std::vector<std::string> arguments) {
  // The job's own words never pass through the parser.
  std::vector<std::string> after_dashes;
  if (const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
      dashes != arguments.end() && arguments[0] == "run") {
    after_dashes.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  CLI::App app("hangdog notices when a cluster job hangs, says why, and gets the work going again.", "hangdog");
  app.footer(
      "Examples:\n  hangdog run -- srun ./solver case.ini\n  hangdog why 4711\n\nEach command has its own --help.");
  app.set_version_flag("--version", "hangdog " HANGDOG_VERSION);
  app.require_subcommand(0, 1);
  Action action = []() -> int {
    throw std::invalid_argument("name a command, such as run or why; `hangdog --help` lists them");
  };
  FilesInUse files;
  add_run(app, action, after_dashes, files);
  add_why(app, action);
  add_status(app, action);
  add_explain(app, action);
  add_history(app, action);
  add_check(app, action);
  add_agent(app, action);
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  }
  for (CLI::App* command : app.get_subcommands()) files = apply_config(app, *command);
  return action();
}

}  // namespace
}  // namespace hangdog::cli

int main(int count, char** words) {
  namespace supervisor = hangdog::supervisor;
  if (count == 1 && std::strcmp(words[0], supervisor::witness_name) == 0) {
    supervisor::be_the_witness();
    return 0;
  }
  // Where one of the three is closed, none of our own descriptors may take its place. The job finds it closed still.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  hangdog::sys::keep_statuses_of_children();
  try {
    std::vector<std::string> arguments(words + 1, words + count);
    // Or the job's own `pgrep -f solver` would find a second copy of itself, and its `pkill -f` would hit hangdog.
    for (int at = 2; at < count && arguments[0] == "run"; ++at) std::memset(words[at], 0, std::strlen(words[at]));
    return hangdog::cli::dispatch(std::move(arguments));
  } catch (const std::exception& error) {
    supervisor::say(error.what());
    const bool own_statuses =
        count > 1 && hangdog::model::is_one_of(words[1], {"why", "status", "explain", "history", "check"});
    return own_statuses ? hangdog::cli::could_not : supervisor::own_failure;
  }
}
