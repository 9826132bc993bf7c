#include "lib/gpu/platform.h"
#include "lib/matrix/matrix_program.h"

int main(int argc, char** argv) {
  shakedown::MatrixProgram program({shakedown::find_cuda_gpus, shakedown::make_nccl_backend});
  return shakedown::run_program(program, argc, argv);
}
