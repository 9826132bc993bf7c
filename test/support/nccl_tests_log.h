#pragma once

#include <string>
#include <vector>

#include "lib/core/text.h"

namespace shakedown {

/// Writes what nccl-tests would print for a made-up run.
struct NcclTestsLog {
  std::string test = "allreduce";
  Strings hosts{"a", "b"};
  int gpus_per_node = 8;
  /// One for each size, the last of them 16 GiB and each before it half the next.
  std::vector<double> busbw_gb_s{300, 340, 350};
  /// The columns of 2019 to 2021, with no name, group or count of wrong values.
  bool old = false;
  bool named = true;
  std::string gpu = "NVIDIA H100 80GB HBM3";

  [[nodiscard]] std::string text() const;
};

}  // namespace shakedown
