#pragma once

#include "analysis/model/diagnosis.h"

namespace shakedown {

/// What a run could have seen. Each step of the diagnosis that looks for slow hosts says how slow a host
/// would have had to be.
class VisibleLosses {
 public:
  /// The hosts of the group would be named if they lost this share of their speed in its case.
  void add(const GroupRef& ref, const std::string& host, double share);

  /// For each case that nearly all hosts ran. A loss that would miss a limit counts too.
  [[nodiscard]] std::vector<SmallestLoss> smallest(const Judgement& judgement);

 private:
  void add_limits(const Judgement& judgement);

  /// By host.
  std::map<CaseKey, std::unordered_map<std::string, double>> least_;
};

/// The loss that takes a typical figure below `cut`, a share of it, even in a lucky run. `values` show the
/// noise.
double loss_to_pass_under(double cut, const std::vector<double>& values);

}  // namespace shakedown
