#include "lib/runner/launcher.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "lib/core/process/environment.h"
#include "lib/core/process/process.h"
#include "lib/runner/supervisor/job_run.h"
#include "lib/runner/supervisor/probe.h"

namespace shakedown {

void end_own_mpirun() {
  const Strings launchers{"mpirun", "mpiexec",        "orterun",        "prterun",
                          "prte",   "mpirun.openmpi", "mpiexec.openmpi"};
  // A wrapper script or two may stand between.
  constexpr int max_generations = 4;
  pid_t ancestor = ::getppid();
  for (int generation = 0; generation < max_generations && ancestor > 1; ++generation) {
    if (has(launchers, read_system_file(fmt::format("/proc/{}/comm", ancestor)).value_or(""))) {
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

namespace {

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

}  // namespace

void spread_over_gpus(const Strings& arguments) {
  const std::size_t gpus = count_gpus();
  if (gpus < 2) return;
  const Path mpirun = find_program("mpirun").value_or(SHAKEDOWN_MPIRUN);
  Environment environment = process_environment();
  // Inside an allocation mpirun would otherwise spread the ranks over its nodes.
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("SLURM_"); });
  // It insists on finding an ssh client, though it needs none here.
  environment.try_emplace("OMPI_MCA_plm_rsh_agent", "false");
  Strings command{"mpirun",
                  "--allow-run-as-root",
                  "--oversubscribe",
                  "--bind-to",
                  "none",
                  "--host",
                  fmt::format("localhost:{}", gpus),
                  "-np",
                  std::to_string(gpus),
                  std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  become_program(mpirun, command, environment);
}

}  // namespace shakedown
