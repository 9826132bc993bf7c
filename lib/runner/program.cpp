#include "lib/runner/program.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "lib/core/built_in.h"
#include "lib/core/process/mpirun.h"
#include "lib/core/process/process.h"
#include "lib/runner/coordinator/coordinator.h"
#include "lib/runner/supervisor/probe.h"

namespace shakedown {
namespace {

/// From a session of its own, which outlives the ranks. It holds the process's folder open, so that another
/// which is later given the same id is safe.
void kill_unless_it_leaves(pid_t process) {
  const std::string script = R"(cd "/proc/$0" || exit
      for tenth in $(seq 100); do sleep 0.1; [ -e stat ] || exit; done
      kill -KILL "$0")";
  const File nothing("/dev/null", O_WRONLY);
  Process detacher({"setsid",
                    {"setsid", "--fork", "sh", "-c", script, std::to_string(process)},
                    worker_environment(process_environment(), {}),
                    {nothing.descriptor(), nothing.descriptor()}});
  while (!detacher.has_ended()) sleep_seconds(0.01);
}

/// Ends the mpirun that started this rank, if it runs on this host; otherwise does nothing. After MPI_Abort,
/// mpirun waits for every host's daemon to answer, and for a host that is gone that takes as long as TCP
/// takes to give up. Two signals in quick succession, like a second Ctrl-C, make Open MPI 4's leave at once.
/// But it leaves from within its signal handler, where it can hang, and later versions wait for a third. The
/// daemons on other hosts then end their ranks, having lost it.
void end_own_mpirun() {
  const Strings launchers{"mpirun", "mpiexec",        "orterun",        "prterun",
                          "prte",   "mpirun.openmpi", "mpiexec.openmpi"};
  // A wrapper script or two may stand between.
  constexpr int max_generations = 4;
  pid_t ancestor = ::getppid();
  for (int generation = 0; generation < max_generations && ancestor > 1; ++generation) {
    if (has(launchers, read_system_file(fmt::format("/proc/{}/comm", ancestor)).value_or(""))) {
      if (find_program("setsid")) kill_unless_it_leaves(ancestor);
      sleep_seconds(0.5);  // It still has our last message to pass on.
      // Two different signals, since two of one kind could be delivered as one.
      ::kill(ancestor, SIGINT);
      ::kill(ancestor, SIGTERM);
      return;
    }
    const Strings after_name = process_status(ancestor);
    ancestor = after_name.size() > 1 ? static_cast<pid_t>(to_unsigned(after_name[1]).value_or(0)) : 0;
  }
}

/// 0 if the probe fails. The launch itself then probes again, and says why.
std::size_t count_gpus() {
  const Order order = probe_order(true, {}, 60);
  const std::unique_ptr<Worker> worker = start_worker_process(process_environment(), {});
  JobRun run(*worker, order.job, order.timeout_s, {});
  std::optional<Entry> outcome;
  while (!(outcome = run.poll({}))) worker->channel().wait(0.05);
  return outcome->event.kind == EventKind::completed ? outcome->details.get<ProbeReport>().host.gpus.size()
                                                     : 0;
}

/// For a program that was started with no launcher on a machine with several GPUs: replaces this process with
/// an mpirun of one rank for each. Returns if there are fewer than two.
void spread_over_gpus(const Strings& arguments) {
  const std::size_t gpus = count_gpus();
  if (gpus < 2) return;
  const Path mpirun = find_program("mpirun").value_or(SHAKEDOWN_MPIRUN);
  Environment environment = process_environment();
  // Inside an allocation mpirun would otherwise spread the ranks over its nodes.
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("SLURM_"); });
  // It insists on finding an ssh client, though it needs none here.
  environment.try_emplace("OMPI_MCA_plm_rsh_agent", "false");
  Strings command = Mpirun(mpirun).command(1, static_cast<int>(gpus), {"localhost"}, environment);
  // Called by its full path, Open MPI would put its own folder of libraries before all others.
  if (find_program("mpirun")) command[0] = "mpirun";
  command.push_back(std::filesystem::read_symlink("/proc/self/exe"));
  command.insert(command.end(), arguments.begin(), arguments.end());
  become_program(mpirun, command, environment);
}

/// Flags are read before MPI starts, which needs their timeout. Rank 0 alone acts on the outcome.
struct Invocation {
  RunOptions options;
  std::optional<CommandLine> command_line;
  std::optional<std::string> problem;

  Invocation(const Program& program, const Strings& arguments) {
    const Options all = options.options() + program.options;
    try {
      command_line.emplace(program.name.value, program.introduction, all, arguments);
      command_line->apply(all);
      options.reject_conflicts();
    } catch (const Error& error) {
      problem = error.what();
    }
  }

  /// Prints the help or the complaint, if that is all there is to do.
  [[nodiscard]] std::optional<ExitCode> answer(const std::string& program) const {
    if (problem) {
      print_problem(program, *problem);
      return ExitCode::usage;
    }
    if (!command_line->answer()) return std::nullopt;
    fmt::print("{}", *command_line->answer());
    return ExitCode::pass;
  }
};

ExitCode lead(const Program& program, const Invocation& invocation, const std::string& command,
              RollCall& roll_call) {
  if (const std::optional<ExitCode> code = invocation.answer(program.name.value)) return *code;
  try {
    if (!invocation.options.config.empty()) {
      const ConfigText config = find_config("sweep", invocation.options.config, {}, program.sweep_folder);
      const Setting settings = Setting::parse(config.text, config.origin);
      program.configure ? program.configure(settings) : apply_settings(settings, program.options);
      invocation.command_line->apply(program.options);
    }
    return coordinate(program, invocation.options, command, roll_call);
  } catch (const JobAborted& aborted) {
    print_problem(program.name.value, aborted.what());
    if (roll_call.lost_a_host()) end_own_mpirun();
    throw;
  } catch (const std::exception& error) {
    print_problem(program.name.value, error.what());
    return ExitCode::usage;
  }
}

/// Each of the unconnected tasks comes here, and only the launcher's first speaks.
ExitCode refuse_launcher(const Program& program, const Environment& environment,
                         const std::string& complaint) {
  const auto later_task = [&](const char* name) {
    return environment.contains(name) && environment.at(name) != "0";
  };
  if (later_task("PMI_RANK") || later_task("SLURM_PROCID") || later_task("OMPI_COMM_WORLD_RANK")) {
    sleep_seconds(1);  // Some launchers end the job at its first exit, before the message is out.
  } else {
    print_problem(program.name.value, complaint);
  }
  return ExitCode::usage;
}

ExitCode supervise(const Program& program, const Strings& arguments) {
  const Invocation invocation(program, arguments);
  if (program.instead && !invocation.problem && !invocation.command_line->answer()) {
    if (const std::optional<ExitCode> code = program.instead(invocation.options, arguments)) return *code;
  }
  const Environment environment = process_environment();
  if (const auto complaint = launcher_mismatch(environment, std::nullopt)) {
    return refuse_launcher(program, environment, *complaint);
  }
  if (!environment.contains("PMIX_RANK") && !environment.contains("PMI_RANK")) {
    if (const std::optional<ExitCode> code = invocation.answer(program.name.value)) return *code;
    const RunOptions& asked = invocation.options;
    if (program.spreads_when_bare() && !asked.plan_for && !asked.rehearsal) spread_over_gpus(arguments);
    // Started bare, Open MPI would otherwise want a helper daemon and an ssh client.
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread exists yet
    ::setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  }
  // Past a file size limit, a write should fail and be reported rather than kill the rank.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));

  const double setup_timeout_s = invocation.options.setup_timeout_s();
  Watchdog watchdog(program.name.value);
  watchdog.expect("starting MPI; a rank or a host may be missing", std::max(setup_timeout_s, 60.0));
  Messenger messenger;
  ExitCode code = ExitCode::usage;
  try {
    Supervisor supervisor(messenger, program, watchdog, setup_timeout_s + reply_grace_s);
    if (const auto complaint = launcher_mismatch(environment, messenger.size())) {
      code = refuse_launcher(program, environment, *complaint);
    } else if (messenger.rank() != 0) {
      code = supervisor.serve();
    } else {
      std::string command = program.name.value;
      for (const std::string& argument : arguments) command += " " + shell_quoted(argument);
      RollCall roll_call(messenger, supervisor, setup_timeout_s);
      code = lead(program, invocation, command, roll_call);
      for (int rank = 1; rank < messenger.size(); ++rank) roll_call.tell(rank, {Request::Type::exit, code});
    }
  } catch (const JobAborted& aborted) {
    watchdog.expect("ending the job", 5, aborted.code());
    Messenger::abort(aborted.code());
  }
  static_cast<void>(std::fflush(stdout));
  watchdog.expect("ending MPI", 30, code);
  messenger.finalize();
  return code;
}

}  // namespace

int run_program(const Program& program, int argc, char** argv) {
  try {
    const Strings arguments(argv + 1, argv + argc);
    if (is_worker_process(arguments)) become_worker(worker_handler(program));
    return static_cast<int>(supervise(program, arguments));
  } catch (const std::exception& error) {
    print_problem(program.name.value, fmt::format("on host {}: {}", host_name(), error.what()));
    return static_cast<int>(ExitCode::fail);
  }
}

}  // namespace shakedown
