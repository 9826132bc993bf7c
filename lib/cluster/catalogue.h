#pragma once

#include "lib/cluster/cluster.h"
#include "lib/core/units.h"

// The GPUs of configs/hardware/gpus.yaml, which explains the members.

namespace shakedown {

/// How the GPUs of a node reach each other. Boards of four and GH200 are `direct`, and with the last two it
/// is PCIe.
enum class NvlinkKind { switched, direct, optional, none };
inline constexpr std::array nvlink_kind_names{"switch", "direct", "optional", "none"};

struct CitedFigure {
  double value = unknown;
  std::string source;

  explicit operator bool() const { return value > 0; }
};

struct GpuModel {
  enum class Form { sxm, superchip, card };

  std::string profile;
  Strings names;
  Strings pci_ids;
  Form form = Form::card;
  NvlinkKind nvlink = NvlinkKind::none;
  bool nvls = false;
  bool four_gpu_board = false;
  CitedFigure gpus_per_node, memory_mib, memory_tb_s, power_w, pcie_generation, bf16_tflops, fp8_tflops,
      fp4_tflops;
  CitedFigure nvlinks, nvlink_gb_s, cpu_link_gb_s, domain_nodes, rails, rail_gbit_s;
  CitedFigure allreduce_gb_s, ring_gb_s, from_host_gb_s, best_bf16_tflops, best_fp8_tflops, best_fp4_tflops;
};

/// One for each profile. Throws, with the line, at a figure that has no source.
std::vector<GpuModel> parse_catalogue(const std::string& text, const std::string& origin);
const std::vector<GpuModel>& gpu_catalogue();

/// By its PCI id if it has one, since SXM and PCIe cards can share a name. Null if it is not listed.
const GpuModel* find_gpu_model(const Gpu& gpu);

/// A GPU's name as the catalogue and the profiles give it.
std::string without_vendor(const std::string& gpu_name);
/// Case does not matter, and a final * matches any ending.
bool matches_any(const std::string& text, const Strings& patterns);

}  // namespace shakedown
