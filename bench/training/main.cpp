#include "bench/training/train_program.h"
#include "bench/training/trainer.h"
#include "lib/device/cuda/platform.h"
#include "lib/device/nvml/nvml_sensors.h"

int main(int argc, char** argv) {
  shakedown::TrainProgram program(shakedown::find_cuda_gpus,
                                  {shakedown::make_gpu_trainer, shakedown::open_nvml});
  return shakedown::run_program(program, argc, argv);
}
