#pragma once

#include "analysis/import/nccl_tests/printed_run.h"

namespace shakedown {

/// Where a launch of nccl-tests ran. With NCCL_TESTS_SPLIT, several groups run side by side, and this is the
/// one whose figures are printed.
struct Placement {
  Strings hosts;
  Strings endpoints;
  /// As a measurement's.
  Strings gpu_addresses;
  /// Zeros if the list does not show it.
  Shape shape;
  int ranks = 0;
  bool shares_gpus = false;
  bool split = false;
  /// How many groups had ranks on the first host.
  int sharers = 1;
  /// Those of the other groups.
  Strings other_hosts;
  /// Those of `hosts` that were redacted or share a name.
  std::set<std::string> vague_hosts;
  Messages notes;
};

/// As the device list shows it.
Placement placement_of(const PrintedRun& printed);

/// As --shape states it, with the listed hosts as far as they fit.
Placement placement_as_stated(Placement listed, const Shape& shape);

}  // namespace shakedown
