#include "launch/acceptance/calls.h"
#include "launch/acceptance/plan.h"
#include "lib/core/error.h"
#include "lib/core/units.h"

int main(int argc, char** argv) try {
  using namespace shakedown;
  const Strings arguments(argv + 1, argv + argc);
  // For shakedown-run: --on-nodes RANKS_PER_NODE PROGRAM [FLAG...] runs the launcher.
  if (argc > 3 && arguments[0] == "--on-nodes") {
    const std::unique_ptr<Launcher> launcher = make_launcher({});
    return run_without_banners(
        launcher->start(launcher->own_hosts(), parse_integer(arguments[1], 1, 999), {argv + 3, argv + argc}));
  }
  std::optional<Request> request = read_request(arguments);
  if (!request) return 0;
  const std::unique_ptr<Launcher> launcher = make_launcher(request->launcher);
  take_options_from_the_profile(*request);
  if (request->dry_run) {
    print_plan(*request, *launcher);
    return 0;
  }
  defer_signals();
  return request->continues ? continue_run(*request, *launcher) : accept_cluster(*request, *launcher);
} catch (const std::exception& error) {
  shakedown::print_problem("accept", error.what());
  return static_cast<int>(shakedown::ExitCode::usage);
}
