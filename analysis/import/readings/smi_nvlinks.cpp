// nvidia-smi nvlink -s, nvlink -e and topo -m.

#include "analysis/import/readings/readings.h"
#include "analysis/import/results/own_bounds.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

class NvlinkReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (text.starts_with("GPU ") && contains(text, "(UUID: ")) {
      end_gpu();
      gpu_ = gpu_part(after(text, "GPU ", ":"));
      name_ = trim(after(text, ": ", "("));
      return true;
    }
    if (text.starts_with("GPU") && contains(text, " X ")) return read_pairs(split(text, " \t,;"));
    if (gpu_.empty()) return false;
    if (contains(text, "all links are inActive")) return ++inactive_ > 0;
    if (!text.starts_with("Link ")) return false;
    const std::string_view value = Field(text).value;
    if (value == "<inactive>") {
      ++inactive_;
    } else if (value.ends_with("GB/s")) {
      ++active_;
      slowest_ = std::fmin(slowest_, leading_number(value));
    } else {
      count(Field(value));
    }
    return true;
  }

  void finish() override {
    end_gpu();
    // Without a switch, a GPU's links are divided among its peers.
    constexpr std::size_t gpus_with_a_switch = 8;
    const bool switched = widest_.size() >= gpus_with_a_switch && !has_pcie_pairs_;
    for (const auto& [gpu, links] : widest_)
      add("nvlink_active", gpu, links, switched ? "" : "to_one_gpu").figures.json.edit()["own_bound"] = links;
    for (Measurement& measurement : run.measurements) {
      std::vector<Group*> groups;
      for (Group& group : measurement.groups) groups.push_back(&group);
      set_own_bounds(measurement.test, {.gpus = {{.name = run.gpu_name}}}, groups);
    }
  }

 private:
  void count(const Field& counter) {
    static const std::map<std::string_view, const char*> tests{
        {"Replay Errors", "nvlink_replays"},
        {"Recovery Errors", "nvlink_recoveries"},
        {"CRC Errors", "nvlink_crc_errors"},
        {"Symbol Errors", "nvlink_symbol_errors"},
        {"Effective Errors", "nvlink_effective_errors"}};
    const auto found = tests.find(counter.key);
    if (found != tests.end()) counts_[found->second] += leading_number(counter.value);
  }

  void end_gpu() {
    if (active_ + inactive_ > 0) {
      run.gpu_name = name_;
      Group& links = add("nvlink_active", gpu_, active_);
      links.figures.json.edit()["own_bound"] = active_ + inactive_;
      if (inactive_ > 0) links.note = tr("nvidia-smi shows inactive links");
      if (active_ > 0) add("nvlink_speed", gpu_, slowest_);
    }
    for (const auto& [test, total] : std::exchange(counts_, {}))
      if (total >= 0) add(test, gpu_, total);
    active_ = inactive_ = 0;
    slowest_ = unknown;
  }

  /// "GPU0  X  NV18  NV18 ...". Its widest connection has all the links that it has.
  bool read_pairs(const Strings& cells) {
    double links = 0;
    for (const std::string& cell : cells)
      if (cell.starts_with("NV")) links = std::fmax(links, leading_number(cell.substr(2)));
    // The first GPU has a connection to the last, if they are all behind a switch.
    if (cells[0] == "GPU0") {
      has_pcie_pairs_ =
          std::ranges::count_if(cells, [](const std::string& cell) { return cell.starts_with("NV"); }) < 6;
    }
    const auto [entry, added] = widest_.try_emplace(gpu_part(cells[0].substr(3)), links);
    entry->second = std::fmin(entry->second, links);
    return true;
  }

  std::string gpu_;
  std::string name_;
  double active_ = 0;
  double inactive_ = 0;
  double slowest_ = unknown;
  std::map<std::string, double> counts_;
  std::map<std::string, double> widest_;
  bool has_pcie_pairs_ = false;
};

}  // namespace

std::unique_ptr<OutputReader> read_smi_nvlinks() { return std::make_unique<NvlinkReader>(); }

}  // namespace shakedown
