#include "launch/acceptance/acceptance.h"
#include "lib/core/units.h"

int main(int argc, char** argv) {
  using namespace shakedown;
  ExitCode on_error = ExitCode::usage;
  try {
    const Strings arguments(argv + 1, argv + argc);
    // For shakedown-run: --on-nodes RANKS_PER_NODE PROGRAM [FLAG...] runs the launcher.
    if (argc > 3 && arguments[0] == "--on-nodes") {
      return run_without_banners(
          Launcher().command(parse_integer(arguments[1], 1, 999), {argv + 3, argv + argc}));
    }
    std::optional<Request> request = read_request(arguments);
    if (!request) return 0;
    // A launcher that cannot be used is refused before there is a folder.
    static_cast<void>(request->launcher.command(1, {our_program("node_check")}));
    if (request->dry_run) {
      print_stages(*request);
      return 0;
    }
    defer_signals();
    const bool retests = !request->retest.empty();
    if (retests) recall_run(*request);
    Launcher living = request->launcher;
    const Strings dead = dead_hosts(living, request->patience_s);
    std::erase_if(living.hosts, [&](const std::string& host) { return has(dead, host); });
    if (!request->gpus) {
      const std::optional<int> counted = count_gpus(living, request->patience_s);
      request->reached = counted.has_value();
      request->gpus = counted.value_or(0);
    }
    if (!request->directory.empty()) require_directory(living, request->patience_s, request->directory);
    const File lock = open_run_folder(*request);
    Pass pass = retests ? plan_retest(*request) : Pass{.launcher = request->launcher};
    on_error = ExitCode::incomplete;
    shed_dead_hosts(pass, retests ? dead_hosts(pass.launcher, request->patience_s) : dead);
    const bool finished = measure(*request, pass);
    if (finished && !retests) write_file("logs/finished", "");
    const int verdict = hand_over(*request);
    if (!finished) print_line("Not every stage finished. The same command runs the rest");
    return verdict;
  } catch (const std::exception& error) {
    print_problem("accept", error.what());
    return static_cast<int>(on_error);
  }
}
