// nccl_matrix and node_check with stand-ins for the GPUs and NCCL, and everything else real.
//
// FAKE_GPUS   GPUs on each host (8); FAKE_GPUS_<host> overrides it, and FAKE_NCCL_<host> the NCCL version
// FAKE_SERIAL makes them other GPUs than before
// FAULT       see cpu_backend.h and stand_in_node.h

#include "bench/collectives/matrix.h"
#include "lib/core/process/process.h"
#include "lib/runner/supervisor/watchdog.h"
#include "test/cpu_worker/cpu_backend.h"
#include "test/cpu_worker/stand_in_node.h"

namespace shakedown {
namespace {

void find_fake_gpus(Host& host) {
  Environment environment = process_environment();
  const std::string name = host_name();
  environment.try_emplace("FAKE_GPUS", "8");
  host.facts["nccl"] = environment.try_emplace("FAKE_NCCL_" + name, "2.28.9").first->second;
  const int count =
      parse_integer(environment.try_emplace("FAKE_GPUS_" + name, environment["FAKE_GPUS"]).first->second, 0);
  for (int index = 0; index < count; ++index) {
    host.gpus.push_back({fmt::format("GPU-{}-{}{}", name, index, environment["FAKE_SERIAL"]), "Stand-in GPU",
                         fmt::format("ffff:{:02x}:00.0", index), "", "", gib});
  }
}

}  // namespace
}  // namespace shakedown

int main(int argc, char** argv) {
  using namespace shakedown;
  Program program = contains(program_invocation_short_name, "node_check")
                        ? node_program(stand_in_node(find_fake_gpus))
                        : matrix_program(make_cpu_backend);
  if (!process_environment().contains("NVML_NODE")) program.find_gpus = find_fake_gpus;
  return run_program(program, argc, argv);
}
