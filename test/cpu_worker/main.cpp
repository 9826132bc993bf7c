// nccl_matrix, node_check and soak_check with stand-ins for the GPUs and NCCL, and everything else real.
//
// FAKE_GPUS   GPUs on each host (8); FAKE_GPUS_<host> overrides it, and FAKE_NCCL_<host> the NCCL version
// FAKE_SERIAL makes them other GPUs than before
// FAKE_ROOTS  a folder that has, under each host's name, the /sys and /proc that node_check is to see
// KERNEL_LOG  a file that stands for the kernel's log, which may not be read if there is no such file
// FAULT       hung_driver, no_fabric_manager, or see cpu_backend.h and stand_in_node.h

#include <sys/klog.h>

#include "bench/collectives/matrix.h"
#include "bench/soak/soak.h"
#include "lib/core/process/process.h"
#include "lib/runner/supervisor/watchdog.h"
#include "test/cpu_worker/cpu_backend.h"
#include "test/cpu_worker/stand_in_node.h"

namespace shakedown {
namespace {

void find_fake_gpus(Host& host) {
  Environment environment = process_environment();
  const std::string name = host_name();
  if (environment["FAULT"] == "hung_driver") sleep_seconds(600);

  environment.try_emplace("FAKE_GPUS", "8");
  host.facts["nccl"] = environment.try_emplace("FAKE_NCCL_" + name, "2.28.9").first->second;
  if (environment["FAULT"] == "no_fabric_manager")
    throw Error("cudaGetDeviceCount failed: system not yet initialized");
  const int count =
      parse_integer(environment.try_emplace("FAKE_GPUS_" + name, environment["FAKE_GPUS"]).first->second, 0);
  for (int index = 0; index < count; ++index) {
    host.gpus.push_back({fmt::format("GPU-{}-{}{}", name, index, environment["FAKE_SERIAL"]), "Stand-in GPU",
                         fmt::format("ffff:{:02x}:00.0", index), "", "", gib});
  }
}

/// While a file slow-UUID is there, it runs at half its speed. A file wrong-UUID makes a value wrong.
class StandInProducts final : public ProductLoad {
 public:
  explicit StandInProducts(std::string uuid) : uuid_(std::move(uuid)) {}

  Tally take() override {
    return {std::filesystem::exists("slow-" + uuid_) ? 300.0 : 600.0,
            std::filesystem::remove("wrong-" + uuid_) ? 1U : 0U};
  }
  Tally finish() override { return take(); }

 private:
  std::string uuid_;
};

Program stand_in_program(std::string_view name) {
  if (contains(name, "node_check")) return node_program(stand_in_node(find_fake_gpus));
  const auto make_load = [](const Job& job, int, ProductLoad::Purpose) -> std::unique_ptr<ProductLoad> {
    return std::make_unique<StandInProducts>(job.gpu_uuid);
  };
  if (!contains(name, "soak_check")) return matrix_program(make_cpu_backend, make_load);
  return soak_program({stand_in_node(find_fake_gpus), make_cpu_backend, make_load});
}

}  // namespace
}  // namespace shakedown

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int klogctl(int /*action*/, char* room, int length) noexcept {
  const std::string file = shakedown::process_environment()["KERNEL_LOG"];
  const std::optional<std::string> log = file.empty() ? "" : shakedown::read_system_file(file);
  if (!log) return -1;
  return static_cast<int>(room == nullptr ? log->size() + 1
                                          : log->copy(room, static_cast<std::size_t>(length)));
}

int main(int argc, char** argv) {
  using namespace shakedown;
  Program program = stand_in_program(program_invocation_short_name);
  if (!process_environment().contains("NVML_NODE")) program.find_gpus = find_fake_gpus;
  // Some tests mount their own ports over this machine's /sys.
  if (!process_environment().contains("FAKE_ROOTS")) program.root = "/";
  return run_program(program, argc, argv);
}
