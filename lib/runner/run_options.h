#pragma once

#include <optional>
#include <string>

#include "lib/cluster/launch_check.h"
#include "lib/core/files/file.h"
#include "lib/core/flags/options.h"

namespace shakedown {

/// The choices that every measuring program offers.
struct RunOptions {
  Path output = "results.h5";
  bool output_named = false;
  std::string config;
  std::string profile;
  std::vector<Path> topology;
  std::optional<double> timeout_s;
  bool dry_run = false;
  bool preflight = false;
  bool resume = false;
  bool evidence = true;
  std::optional<Shape> rehearsal;
  std::optional<Shape> plan_for;
  std::vector<int> gpu_order;
  /// Each is the groups of hosts that run at once. They take the place of the plan's own.
  std::vector<std::vector<Strings>> rounds;
  Path plan_file;
  Path unfit_file;

  /// Bound to this object.
  Options options();
  void reject_conflicts() const;

  [[nodiscard]] double case_timeout_s(const Case& planned) const;
  /// For the steps before and after the measurements.
  [[nodiscard]] double setup_timeout_s() const;
};

}  // namespace shakedown
