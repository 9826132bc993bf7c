#include "lib/runner/launcher.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "lib/core/clock.h"
#include "lib/core/file.h"
#include "lib/core/process/process.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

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

}  // namespace shakedown
