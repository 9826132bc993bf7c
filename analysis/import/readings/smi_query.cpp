// nvidia-smi -q, as text or as XML. Both are trees, whose leaves are read by their paths.

#include "analysis/import/readings/readings.h"
#include "analysis/import/results/own_bounds.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// One GPU's values, by paths such as "ecc_errors/volatile/dram_uncorrectable".
class GpuFields {
 public:
  std::string address;
  std::map<std::string, std::string> values;

  /// Those that begin with `section`, and end in one of `keys`.
  [[nodiscard]] Strings paths(const std::string& section, const Strings& keys) const {
    Strings found;
    for (auto at = values.lower_bound(section); at != values.end() && at->first.starts_with(section); ++at) {
      if (std::ranges::any_of(keys, [&](const std::string& key) { return at->first.ends_with(key); }))
        found.push_back(at->first);
    }
    return found;
  }

  /// Yes and No count as 1 and 0. Unknown if none has a value.
  [[nodiscard]] double sum(const std::string& section, const Strings& keys) const {
    double total = unknown;
    for (const std::string& path : paths(section, keys)) {
      const std::string& value = values.at(path);
      const double number = value == "Yes" || value == "Active"      ? 1
                            : value == "No" || value == "Not Active" ? 0
                                                                     : leading_number(value);
      if (number >= 0) total = std::fmax(total, 0) + number;
    }
    return total;
  }

  /// Empty for "N/A".
  [[nodiscard]] std::string text(const std::string& section, const Strings& keys) const {
    const Strings found = paths(section, keys);
    return found.empty() || values.at(found[0]) == "N/A" ? "" : values.at(found[0]);
  }
};

class SmiQueryReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (contains(text, "<gpu id=") || contains(text, "<nvidia_smi_log>")) in_xml_ = true;
    if (in_xml_ && text.starts_with('<')) return read_xml(text);
    if (in_xml_ && !text.starts_with("Attached GPUs")) return false;
    if (text.starts_with("Attached GPUs")) {
      in_xml_ = false;
      begin_report(Field(text).value);
    }
    const std::size_t indent = line.body.find_first_not_of(" \t");
    if (text.starts_with("GPU 0000") && !contains(text.substr(4), " ")) {
      begin_gpu(text.substr(4));
      margin_ = indent;
      return true;
    }
    if (gpu_.address.empty() || indent <= margin_) {
      end_gpu();
      return contains(text, "NVSMI LOG");
    }
    const Field field(text);
    while (!path_.empty() && path_.back().first >= indent) path_.pop_back();
    open(indent, field.key);
    if (!field.value.empty()) keep(field.value);
    return true;
  }

  void finish() override {
    if (in_xml_ && !gpu_.address.empty()) add_doubt("health", "", tr("the output of nvidia-smi is cut off"));
    begin_report("");
    for (Measurement& measurement : run.measurements) {
      std::vector<Group*> groups;
      for (Group& group : measurement.groups) groups.push_back(&group);
      set_own_bounds(measurement.test, {}, groups);
      // Many a healthy machine gives all its cards half the lanes. A profile's limit still applies to them.
      for (Group* group : groups)
        if (!group->bound->doubt.empty()) group->bound = {};
    }
  }

 private:
  bool read_xml(std::string_view text) {
    for (std::size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<', at + 1)) {
      const std::string_view tag = after(text.substr(at), "<", ">");
      const std::string_view value = trim(after(text.substr(at), ">", "<"));
      if (tag == "attached_gpus") begin_report(value);
      if (tag == "/nvidia_smi_log") in_xml_ = false;
      if (tag.starts_with("gpu id=")) {
        begin_gpu(after(tag, "\"", "\""));
      } else if (tag == "/gpu") {
        end_gpu();
      } else if (tag.starts_with('/')) {
        if (!path_.empty()) path_.pop_back();
      } else if (!gpu_.address.empty() && !tag.ends_with('/')) {
        open(0, tag);
        if (!value.empty()) keep(value);
      }
    }
    return true;
  }

  void open(std::size_t indent, std::string_view key) {
    constexpr std::size_t most_depth = 16;
    if (path_.size() >= most_depth)
      throw Error("the output of nvidia-smi is nested deeper than {} levels", most_depth);
    std::string name = lower(key.substr(0, 80));
    std::ranges::replace(name, ' ', '_');
    path_.emplace_back(indent, path_.empty() ? name : path_.back().second + "/" + name);
  }

  void keep(std::string_view value) { gpu_.values[path_.back().second] = value.substr(0, 80); }

  /// GPUs go by their numbers once it is known that all of them were listed.
  void begin_report(std::string_view attached) {
    end_gpu();
    for (std::size_t index = 0; std::cmp_equal(listed_.size(), attached_) && index < listed_.size(); ++index)
      run.gpu_numbers[listed_[index]] = fmt::format("GPU {}", index);
    listed_.clear();
    attached_ = to_unsigned(attached).value_or(0);
    if (attached_ > 0) add("gpu_count", "", static_cast<double>(attached_));
  }

  void begin_gpu(std::string_view address) {
    end_gpu();
    gpu_.address = listed_.emplace_back(short_pci_address(address));
  }

  void end_gpu() {
    if (!gpu_.address.empty()) {
      add_memory();
      add_state();
      add_faults();
    }
    gpu_ = {};
    path_.clear();
  }

  Group* put(const Test& test, double value, const Message& note = "") {
    if (std::isnan(value)) return nullptr;
    Group& group = add(test, gpu_part(gpu_.address), value);
    if (value > 0) group.note = note;
    return &group;
  }

  void add_memory() {
    const Strings uncorrected{"_uncorrectable", "_parity", "_sec-ded", "_secded", "double_bit/total"};
    const Strings corrected{"_correctable", "single_bit/total"};
    put("ecc_uncorrected", gpu_.sum("ecc_errors/volatile/", uncorrected));
    put("ecc_corrected", gpu_.sum("ecc_errors/volatile/", corrected));
    put("ecc_uncorrected_ever", gpu_.sum("ecc_errors/aggregate/", uncorrected));
    put("ecc_corrected_ever", gpu_.sum("ecc_errors/aggregate/", corrected));
    put("ecc_corrected_sram", gpu_.sum("ecc_errors/aggregate/", {"sram_correctable"}));
    put("sram_threshold", gpu_.sum("ecc_errors/", {"sram_threshold_exceeded"}),
        Message::stored("its SRAM has had more uncorrected errors than NVIDIA allows"));
    put("repair_pending", gpu_.sum("ecc_errors/", {"_repair_pending"}),
        Message::stored(
            "a memory channel or a processing cluster waits to be replaced, which takes a reset"));
    put("remapped_rows", gpu_.sum("remapped_rows/", {"/uncorrectable_error", "row_unc"}));
    const double pending =
        std::fmax(gpu_.sum("remapped_rows/", {"pending"}),
                  gpu_.sum("retired_pages/", {"_blacklist", "pending_retirement", "/pending"}));
    put("remap_faults", pending,
        Message::stored("a row of memory waits to be remapped, which takes a reset"));
    if (gpu_.sum("remapped_rows/", {"failure_occurred", "row_failure"}) > 0) {
      put("remap_faults", 1, Message::stored("remapping a row of memory has failed"))->remedy =
          Action::repair;
    }
  }

  void add_state() {
    if (const std::string name = gpu_.text("product_name", {""}); !name.empty()) run.gpu_name = name;
    // Cards for the desk have it off by design.
    if (const std::string ecc = gpu_.text("ecc_mode/current", {""});
        !ecc.empty() && !contains_any(run.gpu_name, {"GeForce", "RTX"}))
      put("ecc_disabled", ecc == "Disabled" ? 1 : 0, Message::stored("ECC is switched off"));
    const std::string action = gpu_.text("gpu_recovery_action", {""});
    put("recovery_action",
        action.empty()     ? gpu_.sum("gpu_reset_status/", {"_required", "_recommended"})
        : action == "None" ? 0
                           : 1,
        Message::stored("the driver asks for the GPU to be drained or reset"));
    Strings slowdowns;
    for (const char* section : {"clocks_event_reasons/", "clocks_throttle_reasons/"}) {
      for (const char* reason :
           {"hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "sw_thermal_slowdown"})
        if (gpu_.sum(section, {reason}) > 0) slowdowns.emplace_back(reason);
    }
    if (!gpu_.paths("clocks_", {"hw_slowdown"}).empty())
      put("throttled", static_cast<double>(slowdowns.size()), join(slowdowns));
    put("temperature", gpu_.sum("temperature/", {"/gpu_current_temp", "/gpu_temp"}));
    put("memory_temperature", gpu_.sum("temperature/", {"/memory_current_temp", "/memory_temp"}));
    put("gpu_memory", gpu_.sum("fb_memory_usage/", {"total"}) / 1024);
    put("power_limit", std::fmax(gpu_.sum("gpu_power_readings/", {"current_power_limit"}),
                                 gpu_.sum("power_readings/", {"/power_limit"})));
    put("pcie_replays", gpu_.sum("pci/", {"replays_since_reset", "replay_counter"}));
    // An idle GPU lowers the generation of its link, and keeps its width. Grace has a link of its own.
    if (!contains_any(run.gpu_name, {"GH200", "GB200", "GB300"})) {
      if (Group* width = put("pcie_width", gpu_.sum("pci/", {"width/current", "current_link_width"})))
        width->figures.json.edit()["own_bound"] = gpu_.sum("pci/", {"width/max", "max_link_width"});
    }
  }

  void add_faults() {
    const std::string state = gpu_.text("fabric/", {"/state"});
    const std::string status = gpu_.text("fabric/", {"/status"});
    if (state == "In Progress" || state == "Completed") {
      put("fabric_faults", state == "Completed" && (status.empty() || status == "Success") ? 0 : 1,
          tr("its state in the NVLink fabric is {}", join(split(state + "\n" + status, "\n"))));
    }
    const auto broken = std::ranges::find_if(gpu_.values, [](const auto& field) {
      return contains_any(field.second,
                          {"Unknown Error", "requires reset", "GPU is lost", "Corrupted infoROM"});
    });
    if (broken == gpu_.values.end()) {
      put("driver_faults", 0);
    } else {
      put("driver_faults", 1, tr("nvidia-smi shows '{}' for {}", broken->second, broken->first));
    }
  }

  bool in_xml_ = false;
  std::size_t margin_ = 0;
  /// The indent and the path of each open section.
  std::vector<std::pair<std::size_t, std::string>> path_;
  GpuFields gpu_;
  std::uint64_t attached_ = 0;
  Strings listed_;
};

}  // namespace

std::unique_ptr<OutputReader> read_smi_query() { return std::make_unique<SmiQueryReader>(); }

}  // namespace shakedown
