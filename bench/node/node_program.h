#pragma once

#include "bench/node/node_plan.h"
#include "lib/runner/program.h"

namespace shakedown {

/// The places where node_check touches devices.
struct NodePlatform {
  std::function<void(Host&)> find_gpus;
  SensorOpener open_sensors;
  GpuLoad run_load;
  /// The other programs' own.
  JobHandler collectives;
  JobHandler rdma;
  JobHandler training;
};

class NodeProgram final : public Program {
 public:
  explicit NodeProgram(NodePlatform platform) : platform_(std::move(platform)) {}

  [[nodiscard]] std::string name() const override { return "node_check"; }
  [[nodiscard]] std::string description() const override;
  Options options() override { return sweep_.options(); }
  /// A host that has lost a GPU must fail by itself, and not stop the check of the others.
  [[nodiscard]] GpuUse gpu_use() const override { return GpuUse::if_present; }
  [[nodiscard]] bool spreads_when_bare() const override { return true; }
  [[nodiscard]] bool records_skips() const override { return true; }
  [[nodiscard]] Plan plan(const Cluster& cluster) const override { return plan_node_check(sweep_, cluster); }
  [[nodiscard]] Json own_parameters(const Manifest& manifest, const Case& planned, int rank) const override;
  [[nodiscard]] std::string describe(const Case& planned) const override { return planned.item; }
  [[nodiscard]] std::string summarize(const Case& planned,
                                      const std::vector<const Trial*>& trials) const override;
  void find_gpus(Host& host) const override { platform_.find_gpus(host); }
  [[nodiscard]] JobHandler job_handler() const override;

 private:
  NodePlatform platform_;
  NodeSweep sweep_;
};

}  // namespace shakedown
