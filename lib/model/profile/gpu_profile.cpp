#include "lib/model/profile/gpu_profile.h"

#include <cmath>

#include "lib/model/ceiling.h"

namespace shakedown {

namespace {

/// Of sixteen lanes.
double pcie_gb_s(double generation) { return 63 * std::pow(2.0, generation - 5); }

class GpuLimits {
 public:
  GpuLimits(Profile& profile, const GpuModel& model) : profile_(profile), model_(model) {}

  void describe_hardware() {
    Hardware& hardware = profile_.hardware;
    const auto count = [](const CitedFigure& figure) { return figure ? static_cast<int>(figure.value) : 0; };
    hardware = {model_.pci_ids, model_.names, count(model_.gpus_per_node)};
    hardware.nvlink = model_.nvlink;
    hardware.nvlink_gb_s = std::fmax(model_.nvlinks.value * model_.nvlink_gb_s.value, 0);
    hardware.nvlink_reduces = model_.nvls;
    hardware.pcie_gb_s =
        std::fmax(std::fmax(pcie_gb_s(model_.pcie_generation.value), model_.cpu_link_gb_s.value), 0);
    hardware.domain_nodes = count(model_.domain_nodes);
    if (model_.rails && model_.rail_gbit_s) hardware.rails = {count(model_.rails), model_.rail_gbit_s.value};
    if (model_.ring_gb_s) hardware.ring_share = model_.ring_gb_s.value / hardware.nvlink_gb_s;
    if (model_.allreduce_gb_s && !is_card())
      hardware.nvls_share = model_.allreduce_gb_s.value / (hardware.nvlink_gb_s * nvls_gain(8));
    if (hardware.gpus_per_node > 0)
      profile_.required = {{{"allreduce"}, {}, {{{hardware.gpus_per_node, hardware.gpus_per_node}}}}};
    // A GPU that is sold in any number may be alone in its node, and have no adapter.
    for (const char* item : {"nvlink", "rdma"})
      if (hardware.gpus_per_node == 0) std::erase(profile_.required_items, item);
  }

  /// A card's link and power depend on its slot and its settings, so there its own account of them is used.
  void limit_the_card() {
    add_share({"gpu_memory"}, 0.95, model_.memory_mib, "MiB", 1.0 / 1024);
    if (is_card()) {
      add_share({"power_limit"}, 0.75, model_.power_w, "W");
    } else {
      add_as_published("power_limit", model_.power_w);
    }
    if (model_.form == GpuModel::Form::sxm) {
      add_as_published("pcie_generation", model_.pcie_generation);
      add({"pcie_width"}, 16, "published: the datasheet");
    }
    add_share({"hbm_read", "hbm_write", "hbm_copy"}, is_card() ? 0.6 : 0.7, model_.memory_tb_s, "TB/s", 1000);
    const Tests transfers{"host_to_device", "device_to_host"};
    if (model_.from_host_gb_s) return add_share(transfers, 0.6, model_.from_host_gb_s, "GB/s", 1, "measured");
    // No CPU has PCIe 6 yet, and a card may have half the lanes or an older slot.
    const double generation = model_.cpu_link_gb_s ? 5 : std::min(model_.pcie_generation.value, 5.0);
    add_share(transfers, is_card() ? 0.25 : 0.5,
              {pcie_gb_s(generation), fmt::format("PCIe {:g}", generation)}, "GB/s");
    if (generation > 0) profile_.limits.back().floor = is_card();
  }

  /// With random data a GPU runs at its power limit, far below the datasheet, and a card's limit is lower
  /// still.
  void limit_products() {
    const double share = is_card() ? 0.35 : 0.45;
    add_product({"gemm_fp16", "gemm_fp16_burst", "gemm_bf16", "gemm_bf16_burst"}, share, model_.bf16_tflops,
                model_.best_bf16_tflops);
    add_product({"gemm_fp8", "gemm_fp8_burst"}, share, model_.fp8_tflops, model_.best_fp8_tflops);
    add_product({"gemm_fp4", "gemm_fp4_burst"}, is_card() ? 0.3 : 0.35, model_.fp4_tflops,
                model_.best_fp4_tflops);
    // Checking every product costs the stress a tenth.
    add_product({"stress_tflops"}, share - 0.05, model_.bf16_tflops, model_.best_bf16_tflops, 0.9);
    if (!model_.bf16_tflops) {
      profile_.caution =
          stored_text("The catalogue has no figure for this GPU's products, so they have no limit");
    }
  }

  void limit_links() {
    const Hardware& hardware = profile_.hardware;
    if (hardware.rails.count > 0) {
      add_as_published("rail_rate", model_.rail_gbit_s);
      profile_.limits.back().follows_run = true;
      profile_.limits.back().for_rails = hardware.rails;
    }
    if (model_.allreduce_gb_s && is_card())
      limit_allreduce(0.55 * model_.allreduce_gb_s.value / hardware.pcie_gb_s, 55, {});
    if (hardware.gpus_per_node == 0) return;
    add_as_published("nvlink_active", model_.nvlinks);
    add_as_published("nvlink_speed", model_.nvlink_gb_s);
    const double peers = model_.nvlink == NvlinkKind::direct ? hardware.gpus_per_node - 1 : 1;
    add_share({"peer_bandwidth"}, 0.7, {hardware.nvlink_gb_s / peers, model_.nvlinks.source}, "GB/s");
    if (!model_.allreduce_gb_s) return;
    // The base's floor for one node is 80% of the share that an H200's allreduce reaches.
    limit_allreduce(0.8 * hardware.nvls_share, 80, CountSet::parse("1"));
  }

 private:
  [[nodiscard]] bool is_card() const { return model_.form == GpuModel::Form::card; }

  /// The base's first limit for these `nodes` again, at a share of the ceiling that comes from a measured
  /// figure.
  void limit_allreduce(double share, int percent, const CountSet& nodes) {
    Limit limit = *std::ranges::find_if(profile_.limits, [&](const Limit& base) {
      return has(base.selector.tests, "allreduce") && base.selector.nodes.text() == nodes.text();
    });
    if (is_card()) limit.selector.tests = {"allreduce"};
    limit.value = std::round(100 * share) / 100;
    limit.floor = false;
    limit.source = fmt::format("measured: {}% of the share that {:g} GB/s is ({})", percent,
                               model_.allreduce_gb_s.value, model_.allreduce_gb_s.source);
    profile_.limits.push_back(limit);
  }

  /// With a `best` figure the limit is more than half of it. With none it is only a floor.
  void add_product(const Tests& tests, double share, const CitedFigure& datasheet, const CitedFigure& best,
                   double scale = 1) {
    if (!datasheet) return;
    if (const double of_best = 0.55 * scale; of_best * best.value > share * datasheet.value)
      return add_share(tests, of_best, best, "TFLOPS", 1, "measured");
    add_share(tests, share, datasheet, "TFLOPS");
    profile_.limits.back().floor = !best;
  }

  void add(const Tests& tests, double least, const std::string& source) {
    profile_.limits.push_back(
        {.selector = {tests}, .value = least, .statistic = Statistic::usual_for(tests[0]), .source = source});
  }

  void add_as_published(const Test& test, const CitedFigure& figure) {
    if (figure) {
      add({test}, figure.value,
          (figure.source.starts_with("assumed") ? "derived: " : "published: ") + figure.source);
    }
  }

  void add_share(const Tests& tests, double share, const CitedFigure& figure, const char* unit,
                 double scale = 1, const char* kind = "derived") {
    if (!figure) return;
    add(tests, std::floor(share * figure.value * scale),
        fmt::format("{}: {:.0f}% of {:g} {} ({})", kind, 100 * share, figure.value, unit, figure.source));
  }

  Profile& profile_;
  const GpuModel& model_;
};

}  // namespace

Strings gpu_profile_names() {
  Strings names;
  for (const GpuModel& model : gpu_catalogue()) {
    names.push_back(model.profile);
    if (model.four_gpu_board) names.push_back(model.profile + four_gpu_suffix);
  }
  return names;
}

GpuModel gpu_model_named(const std::string& profile) {
  const bool of_four = one_of("GPU", profile, gpu_profile_names()).ends_with(four_gpu_suffix);
  const std::string name = profile.substr(0, of_four ? profile.rfind('-') : profile.size());
  GpuModel model = *std::ranges::find(gpu_catalogue(), name, &GpuModel::profile);
  if (!of_four) return model;
  model.nvlink = NvlinkKind::direct;
  model.nvls = false;
  model.gpus_per_node.value = 4;
  model.rails = model.allreduce_gb_s = {};
  return model;
}

std::string base_profile_of(const GpuModel& model) {
  return model.nvlink > NvlinkKind::direct ? "pcie-base" : "nvlink-base";
}

void add_gpu_limits(Profile& base, const GpuModel& model) {
  GpuLimits limits(base, model);
  limits.describe_hardware();
  limits.limit_the_card();
  limits.limit_products();
  limits.limit_links();
}

}  // namespace shakedown
