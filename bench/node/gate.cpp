#include <unistd.h>

#include <csignal>

#include "bench/node/node.h"
#include "lib/core/clock.h"
#include "lib/core/process/process.h"
#include "lib/core/temporary_folder.h"
#include "lib/runner/supervisor/watchdog.h"

namespace shakedown {
namespace {

// NOLINTNEXTLINE(*-avoid-non-const-global-variables): a handler can reach nothing else
volatile std::sig_atomic_t gate_is_told_to_end = 0;

struct Ending {
  int status = 0;
  Strings lines;
};

Ending run_to_its_end(Strings words, const Path& folder) {
  for (std::string& word : words) word = shell_quoted(word);
  // Under a launcher, each task is to check its own host. Whatever MPI leaves behind goes with the folder.
  Environment environment = worker_environment(process_environment(), {{"TMPDIR", folder}});
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("SLURM_"); });
  environment.try_emplace("OMPI_MCA_pml", "ob1");
  environment.try_emplace("OMPI_MCA_btl", "self,vader");
  Command command("exec " + join(words, " "), environment);
  std::string output;
  for (bool ended = false; !ended; sleep_seconds(0.005)) {
    if (gate_is_told_to_end != 0) throw Error("it was interrupted");
    ended = command.process().has_ended();
    output += command.read();
  }
  return {command.process().exit_status(), split(output, "\n")};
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
  const TemporaryFolder folder;
  const Path self = std::filesystem::read_symlink("/proc/self/exe");
  const Path results = options.output_named ? options.output : folder.path() / "gate.h5";
  std::erase_if(arguments,
                [](const std::string& word) { return word == "--gate" || word.starts_with("--gate="); });
  arguments.insert(arguments.begin(), {self, "--config", "gate", "--timeout", "30", "-o", results});
  if (!options.output_named) arguments.emplace_back("--no-evidence");

  const Ending run = run_to_its_end(arguments, folder.path());
  // A file of that name may be an earlier run's.
  if (std::ranges::none_of(run.lines, [](const std::string& line) { return line.starts_with("Plan: "); })) {
    const auto complaint = std::ranges::find_if(
        run.lines, [](const std::string& line) { return line.starts_with("node_check: "); });
    throw Error("nothing was measured: {}",
                complaint != run.lines.end() ? complaint->substr(12) : join_some(run.lines, 3).english());
  }
  const Path beside = self.parent_path() / "analyze";
  const Ending verdict = run_to_its_end(
      {std::filesystem::exists(beside) ? beside : "analyze", "--gate", std::filesystem::absolute(results)},
      folder.path());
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
