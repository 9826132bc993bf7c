#include "bench/collectives/matrix_program.h"
#include "lib/device/cuda/platform.h"

int main(int argc, char** argv) {
  shakedown::MatrixProgram program({shakedown::find_cuda_gpus, shakedown::make_nccl_backend});
  return shakedown::run_program(program, argc, argv);
}
