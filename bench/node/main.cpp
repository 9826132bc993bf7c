#include "bench/collectives/measure.h"
#include "bench/node/cuda/loads.h"
#include "bench/node/node_program.h"
#include "bench/rdma/verbs/rdma_job.h"
#include "bench/training/train_jobs.h"
#include "lib/device/cuda/platform.h"
#include "lib/device/nvml/nvml_sensors.h"

int main(int argc, char** argv) {
  using namespace shakedown;
  NodeProgram program({find_cuda_gpus, open_nvml, run_gpu_load, collective_handler(make_nccl_backend),
                       rdma_handler(make_gpu_link_memory), training_handler({make_gpu_trainer, open_nvml})});
  return run_program(program, argc, argv);
}
