#include "analysis/import/readings/readings.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// The metric of node_check that times the same copy; null if none does.
const char* metric_like(const std::string& test) {
  if (test == "host_to_device_memcpy_ce") return "host_to_device";
  if (test == "device_to_host_memcpy_ce") return "device_to_host";
  return test == "device_to_device_memcpy_read_ce" || test == "device_to_device_memcpy_write_ce"
             ? "peer_bandwidth"
             : nullptr;
}

class NvbandwidthReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (text.starts_with("Device ") && contains(text, ": NVIDIA "))
      run.gpu_name = trim(after(text, ": ", "("));
    if (contains(text, "Invalid value when checking the pattern")) {
      add_fault("transfer_errors", "", tr("nvbandwidth found corrupt data after a copy"));
      return true;
    }
    if (text.starts_with("Running ") && text.ends_with('.') && contains(text, "_")) {
      finish();
      test_ = after(text, "Running ", ".");
      return true;
    }
    if (test_.empty()) return false;
    if (text.starts_with("SUM ") || text.starts_with("Waived")) {
      add_cells();
      add_no_faults({"transfer_errors"});
      return true;
    }
    if (text.ends_with("(GB/s)") || text.ends_with("(ns)")) {
      add_columns();
      is_a_rate_ = text.ends_with("(GB/s)");
      columns_.clear();
      return true;
    }
    const Strings cells = split(text, " \t");
    if (!to_unsigned(cells[0])) return false;
    for (std::size_t at = 1; !columns_.empty() && at < std::min(cells.size(), columns_.size() + 1); ++at) {
      if (const double value = leading_number(cells[at]); value >= 0 && is_a_rate_) {
        const auto [entry, added] = slowest_.try_emplace(columns_[at - 1], value);
        entry->second = std::fmin(entry->second, value);
      }
    }
    if (columns_.empty()) columns_ = cells;
    return true;
  }

  void finish() override {
    if (!test_.empty()) add_doubt("memory", "", tr("nvbandwidth did not finish {}", test_));
    add_cells();
  }

 private:
  /// Each GPU has a column, and counts by its slowest cell.
  void add_columns() {
    const char* metric = metric_like(test_);
    for (const auto& [gpu, rate] : std::exchange(slowest_, {})) {
      add(metric != nullptr ? metric : "nvbandwidth", gpu_part(gpu), rate, "",
          metric != nullptr ? "" : test_);
    }
  }

  void add_cells() {
    add_columns();
    test_.clear();
  }

  std::string test_;
  bool is_a_rate_ = false;
  Strings columns_;
  std::map<std::string, double> slowest_;
};

}  // namespace

std::unique_ptr<OutputReader> read_nvbandwidth() { return std::make_unique<NvbandwidthReader>(); }

}  // namespace shakedown
