#pragma once

#include "bench/training/train_case.h"
#include "bench/training/trainer.h"
#include "lib/cluster/probe/sensors.h"

namespace shakedown {

/// The places where training touches GPUs.
struct TrainPlatform {
  GpuTrainerMaker make_gpu_trainer;
  SensorOpener open_sensors;
};

JobHandler training_handler(TrainPlatform platform);

/// The test of the jobs that a concurrency level gives to its own worker processes.
inline constexpr const char* training_process_test = "training_process";

Json run_concurrency(const Job& job, JobContext& context, const SensorOpener& open_sensors);

}  // namespace shakedown
