#pragma once

#include "analysis/model/run.h"
#include "lib/results/recorded_run.h"

// What keeps the checks of a thousand hosts, which are most of a million figures, within a laptop's means.

namespace shakedown {

/// The hosts to read at a time. All at once, unless they are many and each ran its cases alone.
std::vector<HostRange> batches_of(const Manifest& manifest);

/// Makes one group of a host's GPUs that read exactly alike, as most do in a count of faults.
void fold_alike_gpus(Measurement& measurement);

/// Keeps one copy of what many groups have alike: their settings, and the hosts and ports of a pair.
class SharedValues {
 public:
  void share(Measurement& measurement);

 private:
  std::map<Strings, CompactList<std::string>> lists_;
};

}  // namespace shakedown
