#include "lib/cluster/catalogue.h"

#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/flags/options.h"

namespace shakedown {

namespace {

constexpr std::array<std::pair<const char*, CitedFigure GpuModel::*>, 20> figure_keys{{
    {"gpus_per_node", &GpuModel::gpus_per_node},
    {"memory_mib", &GpuModel::memory_mib},
    {"memory_tb_s", &GpuModel::memory_tb_s},
    {"power_w", &GpuModel::power_w},
    {"pcie_generation", &GpuModel::pcie_generation},
    {"bf16_tflops", &GpuModel::bf16_tflops},
    {"fp8_tflops", &GpuModel::fp8_tflops},
    {"fp4_tflops", &GpuModel::fp4_tflops},
    {"nvlinks", &GpuModel::nvlinks},
    {"nvlink_gb_s", &GpuModel::nvlink_gb_s},
    {"cpu_link_gb_s", &GpuModel::cpu_link_gb_s},
    {"domain_nodes", &GpuModel::domain_nodes},
    {"rails", &GpuModel::rails},
    {"rail_gbit_s", &GpuModel::rail_gbit_s},
    {"allreduce_gb_s", &GpuModel::allreduce_gb_s},
    {"ring_gb_s", &GpuModel::ring_gb_s},
    {"from_host_gb_s", &GpuModel::from_host_gb_s},
    {"best_bf16_tflops", &GpuModel::best_bf16_tflops},
    {"best_fp8_tflops", &GpuModel::best_fp8_tflops},
    {"best_fp4_tflops", &GpuModel::best_fp4_tflops},
}};

CitedFigure parse_cited(const std::string& text, const Setting& sources) {
  if (text == "none") return {};
  const Strings parts = split(text, ",");
  if (parts.size() != 2) throw Error("a figure is written [value, source]");
  const Setting* source = sources.find(parts[1]);
  if (source == nullptr) throw Error("'{}' is not among the sources", parts[1]);
  return {parse_positive(parts[0]), source->text()};
}

GpuModel read_model(const Setting& entry, const Setting& sources) {
  using Text = const std::string&;
  GpuModel model;
  Options keys{
      {"profile", "", "", [&](Text text) { model.profile = text; }},
      {"names", "", "", [&](Text text) { model.names = split(text, ","); }},
      {"pci_ids", "", "", [&](Text text) { model.pci_ids = split(lower(text), ","); }},
      {"form", "", "",
       [&](Text text) {
         model.form = enum_named<GpuModel::Form>("form", text, Strings{"sxm", "superchip", "card"});
       }},
      {"nvlink", "", "",
       [&](Text text) { model.nvlink = enum_named<NvlinkKind>("kind of NVLink", text, nvlink_kind_names); }},
      {"nvls", "", "", [&](Text text) { model.nvls = parse_switch(text); }},
      {"four_gpu_board", "", "", [&](Text text) { model.four_gpu_board = parse_switch(text); }}};
  for (const auto& [name, member] : figure_keys) {
    keys.push_back(
        {name, "", "", [&, &figure = model.*member](Text text) { figure = parse_cited(text, sources); }});
  }
  apply_settings(entry, keys);
  if (model.profile.empty() || model.names.empty() || model.pci_ids.empty())
    entry.reject("a GPU needs 'profile', 'names' and 'pci_ids'");
  if (model.nvlink == NvlinkKind::switched && !(model.nvlinks && model.nvlink_gb_s && model.gpus_per_node))
    entry.reject("a GPU on a switch needs 'gpus_per_node', 'nvlinks' and 'nvlink_gb_s'");
  return model;
}

void keep_the_weaker(GpuModel& kept, const GpuModel& other) {
  kept.names.insert(kept.names.end(), other.names.begin(), other.names.end());
  kept.pci_ids.insert(kept.pci_ids.end(), other.pci_ids.begin(), other.pci_ids.end());
  for (const auto& [name, member] : figure_keys)
    if (!((other.*member).value >= (kept.*member).value) && kept.*member) kept.*member = other.*member;
}

}  // namespace

std::vector<GpuModel> parse_catalogue(const std::string& text, const std::string& origin) {
  const Setting root = Setting::parse(text, origin);
  const Setting* sources = root.find("sources");
  const Setting* entries = root.find("gpus");
  if (sources == nullptr || entries == nullptr) root.reject("a catalogue has 'sources' and 'gpus'");
  std::vector<GpuModel> models;
  for (const Setting& entry : entries->items()) {
    const GpuModel model = read_model(entry, *sources);
    const auto same = std::ranges::find(models, model.profile, &GpuModel::profile);
    same == models.end() ? models.push_back(model) : keep_the_weaker(*same, model);
  }
  return models;
}

const std::vector<GpuModel>& gpu_catalogue() {
  static const std::vector<GpuModel> models =
      parse_catalogue(std::string(built_in_configs().at("hardware/gpus")), "gpus.yaml");
  return models;
}

const GpuModel* find_gpu_model(const Gpu& gpu) {
  if (gpu.name.empty() && gpu.pci_id.empty()) return nullptr;
  const auto found = std::ranges::find_if(gpu_catalogue(), [&](const GpuModel& model) {
    return gpu.pci_id.empty() ? matches_any(without_vendor(gpu.name), model.names)
                              : has(model.pci_ids, gpu.pci_id);
  });
  return found == gpu_catalogue().end() ? nullptr : &*found;
}

std::string without_vendor(const std::string& gpu_name) {
  return gpu_name.starts_with("NVIDIA ") ? gpu_name.substr(7) : gpu_name;
}

bool matches_any(const std::string& text, const Strings& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    // A version that could not be read is no later one.
    if (pattern.starts_with(">="))
      return text.find_first_of("0123456789") == 0 && !natural_less(text, trim(pattern.substr(2)));
    return pattern.ends_with('*') ? lower(text).starts_with(lower(pattern.substr(0, pattern.size() - 1)))
                                  : lower(text) == lower(pattern);
  });
}

}  // namespace shakedown
