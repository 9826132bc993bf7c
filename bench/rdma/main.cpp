#include "bench/rdma/rdma_program.h"
#include "bench/rdma/verbs/rdma_job.h"
#include "lib/device/cuda/platform.h"

int main(int argc, char** argv) {
  shakedown::RdmaProgram program(shakedown::find_cuda_gpus,
                                 shakedown::rdma_handler(shakedown::make_gpu_link_memory));
  return shakedown::run_program(program, argc, argv);
}
