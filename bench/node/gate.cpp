#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>

#include "bench/node/node.h"
#include "lib/core/clock.h"
#include "lib/core/files/temporary_folder.h"
#include "lib/core/process/process.h"
#include "lib/runner/supervisor/watchdog.h"

namespace shakedown {
namespace {

// NOLINTNEXTLINE(*-avoid-non-const-global-variables): a handler can reach nothing else
volatile std::sig_atomic_t gate_is_told_to_end = 0;

struct Ending {
  int status = 0;
  Strings lines;
  bool in_time = true;
  /// The longest that it went without printing.
  double silence_s = 0;
};

/// Held by one gate of a host at a time, since two would each take the other's load for a fault. The name of
/// an abstract socket needs no file and no rights, and goes with its process.
Descriptor take_turn(double patience_s) {
  const sockaddr_un address{AF_UNIX, "\0shakedown-gate"};
  Descriptor turn(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  for (const Stopwatch waited;
       ::bind(turn.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0;
       sleep_seconds(0.05)) {
    if (errno != EADDRINUSE) throw_system_error("lock the gate");
    if (waited.seconds() > patience_s || gate_is_told_to_end != 0)
      throw Error("another gate is checking this host");
  }
  return turn;
}

Ending run_to_its_end(Strings words, const Path& folder, double patience_s) {
  for (std::string& word : words) word = shell_quoted(word);
  // Under a launcher, each task is to check its own host. Whatever MPI leaves behind goes with the folder.
  Environment environment = worker_environment(process_environment(), {{"TMPDIR", folder}});
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("SLURM_"); });
  environment.try_emplace("OMPI_MCA_pml", "ob1");
  environment.try_emplace("OMPI_MCA_btl", "self,vader");
  Command command("exec " + join(words, " "), environment);
  std::string output;
  Ending ending;
  const Stopwatch running;
  Stopwatch silent;
  for (bool ended = false; !ended && ending.in_time; sleep_seconds(0.005)) {
    if (gate_is_told_to_end != 0) throw Error("it was interrupted");
    ended = command.process().has_ended();
    ending.in_time = ended || running.seconds() < patience_s;
    ending.silence_s = std::max(ending.silence_s, silent.seconds());
    const std::string news = command.read();
    if (!news.empty()) silent.restart();
    output += news;
  }
  ending.status = ending.in_time ? command.process().exit_status() : -1;
  ending.lines = split(output, "\n");
  return ending;
}

ExitCode fail_for_silence(const std::string& what, const Ending& run) {
  print_line(fmt::format("FAIL {}: {} gave no answer for {:.0f} s. Reboot the host", host_name(), what,
                         run.silence_s));
  return ExitCode::fail;
}

}  // namespace

ExitCode run_gate(const RunOptions& options, Strings arguments) try {
  if (options.dry_run || options.preflight || options.resume || options.rehearsal ||
      !options.config.empty()) {
    print_problem("node_check",
                  "--gate only measures this host. To see its plan, pass --config gate --dry-run");
    return ExitCode::usage;
  }
  for (const int signal : {SIGTERM, SIGINT, SIGHUP})
    static_cast<void>(std::signal(signal, [](int) { gate_is_told_to_end = 1; }));
  // Slurm ends a health check after 60 s. With the usual deadline of a case, these leave time for the
  // verdict.
  const double case_s = options.timeout_s.value_or(30);
  const double all_s = 1.6 * case_s;
  const Stopwatch clock;
  const Descriptor turn = take_turn(0.5 * case_s);
  const TemporaryFolder folder;
  const Path self = std::filesystem::read_symlink("/proc/self/exe");
  const Path results = options.output_named ? options.output : folder.path() / "gate.h5";
  std::erase_if(arguments,
                [](const std::string& word) { return word == "--gate" || word.starts_with("--gate="); });
  arguments.insert(arguments.begin(), {self, "--config", "gate", "--timeout", "30", "-o", results});
  if (!options.output_named) arguments.emplace_back("--no-evidence");

  const Ending run = run_to_its_end(arguments, folder.path(), all_s - clock.seconds());
  const bool hung = run.silence_s > 0.8 * case_s;
  // A file of that name may be an earlier run's.
  if (std::ranges::none_of(run.lines, [](const std::string& line) { return line.starts_with("Plan: "); })) {
    if (hung) return fail_for_silence("the GPU driver", run);
    const auto complaint = std::ranges::find_if(
        run.lines, [](const std::string& line) { return line.starts_with("node_check: "); });
    throw Error("nothing was measured: {}",
                complaint != run.lines.end() ? complaint->substr(12) : join_some(run.lines, 3).english());
  }
  const Path beside = self.parent_path() / "analyze";
  const Ending verdict = run_to_its_end(
      {std::filesystem::exists(beside) ? beside : "analyze", "--gate", std::filesystem::absolute(results)},
      folder.path(), std::max(5.0, case_s / 6));
  if (hung && !run.in_time && verdict.status != static_cast<int>(ExitCode::fail))
    return fail_for_silence("a GPU", run);
  if (!has(std::array{0, 1, 3}, verdict.status) || verdict.lines.empty())
    throw Error("analyze gave no verdict: {}", join(verdict.lines, " "));
  print_line(verdict.lines.back());
  return static_cast<ExitCode>(verdict.status);
} catch (const std::exception& error) {
  print_line(fmt::format("INCOMPLETE {}: {}", host_name(), error.what()));
  return ExitCode::incomplete;
}

void shorten_for_the_gate(Plan& plan) {
  const bool has_gpus = plan.cases.at(0).skip_reason.empty();
  // Ports that are all down are a skip too, and that one must stand.
  const Strings no_hardware{stored_text("it needs two GPUs, and there is one"),
                            stored_text("there is no RDMA device")};
  std::erase_if(plan.cases,
                [&](const Case& planned) { return has_gpus && has(no_hardware, planned.skip_reason); });
  // The first look at the health must come before any context, since it counts those of other processes.
  std::stable_partition(plan.cases.begin(), plan.cases.end(), [](const Case& planned) {
    return planned.item == "health" && planned.label.empty();
  });
  // The limits of the allreduce are for this variant.
  const std::string shared = "pxn_on";
  if (std::ranges::count(plan.variants, shared, &Variant::name) == 0) plan.variants.push_back({shared});
  for (Case& planned : plan.cases) {
    if (planned.label != "afterwards" && planned.item != "rdma") planned.variant = shared;
    if (planned.label == "afterwards") planned.variant = "health";
  }
  if (std::ranges::count(plan.variants, "health", &Variant::name) == 0) plan.variants.push_back({"health"});
}

}  // namespace shakedown
