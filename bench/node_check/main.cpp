#include "lib/compute/loads.h"
#include "lib/gpu/platform.h"
#include "lib/matrix/measure.h"
#include "lib/node/node_program.h"
#include "lib/nvml/nvml_sensors.h"
#include "lib/train/train_jobs.h"
#include "lib/verbs/rdma_job.h"

int main(int argc, char** argv) {
  using namespace shakedown;
  NodeProgram program({find_cuda_gpus, open_nvml, run_gpu_load, collective_handler(make_nccl_backend),
                       rdma_handler(make_gpu_link_memory), training_handler({make_gpu_trainer, open_nvml})});
  return run_program(program, argc, argv);
}
