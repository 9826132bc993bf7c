#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/cluster/cluster.h"

namespace shakedown {

/// What should be the same on all hosts of a cluster, by name. Serial numbers and addresses are left out.
using Traits = std::map<std::string, std::string>;

Traits traits_of(const Host& host);

/// "4x400G InfiniBand (mlx5_0, mlx5_1, mlx5_6, mlx5_7)", or "none".
std::string describe_rails(const Host& host);

struct Difference {
  Strings hosts;
  /// "kernel is 6.5.0, and 6.8.0 on 15 other hosts".
  Message message;
};

struct HostComparison {
  /// As `model_host` chooses it.
  Host model;
  /// Each trait as most hosts have it. In a tie, as the model has it.
  Traits usual;
  std::vector<Difference> differences;
};

HostComparison compare_hosts(const Cluster& cluster);

}  // namespace shakedown
