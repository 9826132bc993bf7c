#pragma once

#include "bench/training/train_jobs.h"
#include "bench/training/train_sweep.h"
#include "lib/runner/program.h"

namespace shakedown {

class TrainProgram final : public Program {
 public:
  TrainProgram(std::function<void(Host&)> find_gpus, TrainPlatform platform)
      : find_gpus_(std::move(find_gpus)), platform_(std::move(platform)) {}

  [[nodiscard]] std::string name() const override { return "train_scaling"; }
  [[nodiscard]] std::string description() const override;
  Options options() override { return sweep_.options(); }
  [[nodiscard]] GpuUse gpu_use() const override {
    return sweep_.device == "cpu" ? GpuUse::none : GpuUse::if_present;
  }
  [[nodiscard]] bool spreads_when_bare() const override {
    return sweep_.device != "cpu" && has(sweep_.modes, "parallel");
  }
  [[nodiscard]] Plan plan(const Cluster& cluster) const override;
  [[nodiscard]] Json own_parameters(const Manifest& manifest, const Case& planned, int rank) const override;
  [[nodiscard]] std::string describe(const Case& planned) const override;
  [[nodiscard]] std::string summarize(const Case& planned,
                                      const std::vector<const Trial*>& trials) const override;
  void find_gpus(Host& host) const override { find_gpus_(host); }
  [[nodiscard]] JobHandler job_handler() const override { return training_handler(platform_); }

 private:
  std::function<void(Host&)> find_gpus_;
  TrainPlatform platform_;
  TrainSweep sweep_;
};

}  // namespace shakedown
