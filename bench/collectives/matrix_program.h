#pragma once

#include <functional>
#include <memory>

#include "bench/collectives/sweep.h"
#include "lib/runner/program.h"

namespace shakedown {

/// The two places where the matrix touches GPUs.
struct GpuPlatform {
  std::function<void(Host&)> find_gpus;
  std::function<std::unique_ptr<CollectiveBackend>(const Job&)> make_backend;
};

class MatrixProgram final : public Program {
 public:
  explicit MatrixProgram(GpuPlatform platform) : platform_(std::move(platform)) {}

  [[nodiscard]] std::string name() const override { return "nccl_matrix"; }
  [[nodiscard]] std::string description() const override;
  Options options() override { return sweep_.options(); }
  [[nodiscard]] std::string sweep_folder() const override { return ""; }
  void configure(const Setting& config) override { sweep_.configure(config); }
  [[nodiscard]] GpuUse gpu_use() const override {
    return sweep_.backend == "nccl" ? GpuUse::one_each : GpuUse::none;
  }
  [[nodiscard]] Plan plan(const Cluster& cluster) const override;
  [[nodiscard]] std::vector<std::vector<int>> spare_round(const Ledger& ledger, const Block& block,
                                                          std::size_t round) const override;
  [[nodiscard]] std::string describe(const Case& planned) const override;
  [[nodiscard]] std::string summarize(const Case& planned,
                                      const std::vector<const Trial*>& trials) const override {
    return summarize_collective(planned, trials);
  }
  void find_gpus(Host& host) const override { platform_.find_gpus(host); }
  [[nodiscard]] JobHandler job_handler() const override;

  static std::string summarize_collective(const Case& planned, const std::vector<const Trial*>& trials);

 private:
  GpuPlatform platform_;
  Sweep sweep_;
};

}  // namespace shakedown
