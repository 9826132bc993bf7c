#include "lib/compute/loads.h"
#include "lib/gpu/platform.h"
#include "lib/nvml/nvml_sensors.h"
#include "lib/train/train_program.h"

int main(int argc, char** argv) {
  shakedown::TrainProgram program(shakedown::find_cuda_gpus,
                                  {shakedown::make_gpu_trainer, shakedown::open_nvml});
  return shakedown::run_program(program, argc, argv);
}
