#pragma once

#include "lib/runner/check.h"

namespace shakedown {

/// The way from a rail's adapter, or from a GPU, up to the CPU.
struct PciePath {
  /// The rail's name, or "GPU 3".
  std::string part;
  /// That of the rail; 0 for a GPU.
  double rate_gbit_s = 0;
  /// Folders in /sys: the device's, and then its bridges'. Each two of them are the ends of one link.
  std::vector<Path> devices;

  [[nodiscard]] bool is_a_gpu() const { return rate_gbit_s == 0; }
};

/// The rails come first. A device that /sys does not show has none.
std::vector<PciePath> pcie_paths(const CheckJob& item);

}  // namespace shakedown
