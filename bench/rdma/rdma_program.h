#pragma once

#include "bench/rdma/rdma_sweep.h"
#include "lib/runner/program.h"

namespace shakedown {

class RdmaProgram final : public Program {
 public:
  RdmaProgram(std::function<void(Host&)> find_gpus, JobHandler handler)
      : find_gpus_(std::move(find_gpus)), handler_(std::move(handler)) {}

  [[nodiscard]] std::string name() const override { return "rdma_matrix"; }
  [[nodiscard]] std::string description() const override;
  Options options() override { return sweep_.options(); }
  /// Even with host memory, since the GPU model picks the profile.
  [[nodiscard]] GpuUse gpu_use() const override { return GpuUse::if_present; }
  [[nodiscard]] Plan plan(const Cluster& cluster) const override;
  [[nodiscard]] Json own_parameters(const Manifest& manifest, const Case& planned, int rank) const override;
  [[nodiscard]] std::string describe(const Case& planned) const override;
  [[nodiscard]] std::string summarize(const Case& planned,
                                      const std::vector<const Trial*>& trials) const override {
    return summarize_rdma(planned, trials);
  }
  void find_gpus(Host& host) const override { find_gpus_(host); }
  [[nodiscard]] JobHandler job_handler() const override { return handler_; }

  static std::string summarize_rdma(const Case& planned, const std::vector<const Trial*>& trials);

 private:
  std::function<void(Host&)> find_gpus_;
  JobHandler handler_;
  RdmaSweep sweep_;
};

}  // namespace shakedown
