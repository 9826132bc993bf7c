#include "bench/node/cuda/loads.h"

#include "bench/node/cuda/checks.h"
#include "lib/device/cuda/cuda_support.h"

namespace shakedown {

void run_gpu_load(const ItemJob& item) {
  static const std::map<std::string, void (*)(const ItemJob&)> checks{
      {"pcie", check_pcie_link}, {"memory", check_gpu_memory}, {"transfers", check_host_transfers},
      {"peers", check_peers},    {"compute", check_compute},   {"stress", check_under_stress}};
  select_gpu(item.job.gpu_uuid);
  checks.at(item.job.test)(item);
}

}  // namespace shakedown
