// mlxlink, as text or as JSON. Raw errors are left alone: every healthy link has them, and corrects them.

#include "analysis/import/readings/readings.h"

namespace shakedown {
namespace {

class MlxlinkReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (contains(text, "mlxlink ") && contains(text, "-d ")) next_port_ = after(text, "-d ");
    if (text.starts_with("mlx5_") && !contains(text, " ")) next_port_ = after(text, "", ":");
    const Field field(text);
    // Its JSON has the sections in the order of the alphabet.
    const bool begins = field.key == "Operational Info" && text[0] != '"';
    if (begins || (field.key == "result" && text[0] == '"')) {
      finish();
      port_ = std::exchange(next_port_, "");
      is_open_ = true;
    }
    if (!is_open_ || field.key.size() > 60 || (!contains(text, " : ") && text[0] != '"')) return begins;
    // In JSON, each lane's value has a line of its own.
    if (field.value == "{") lanes_of_ = field.key;
    if (field.value.empty() && field.key == "1") fields_[lanes_of_] = "1";
    fields_.try_emplace(std::string(field.key), field.value.substr(0, 200));
    return true;
  }

  void finish() override {
    if (fields_.contains("State")) fields_["State"] == "Active" ? add_link() : add_dead_link();
    fields_.clear();
    is_open_ = false;
  }

 private:
  void add_link() {
    const std::string& advice = fields_["Recommendation"];
    add("ports_down", port_, 0);
    for (const char* key : {"Effective Physical BER", "Symbol BER"}) {
      if (const double rate = leading_number(fields_[key]); rate >= 0) {
        add("link_error_rate", port_, rate).note =
            tr("mlxlink gives the {} as {}", std::string(key), fields_[key]);
      }
    }
    add_port_errors(port_, leading_number(fields_["Link Error Recovery Counter"]),
                    leading_number(fields_["Link Down Counter"]));
    const bool complains = leading_number(fields_["Status Opcode"]) > 0 && !contains(advice, "No issue");
    if (complains) add_fault("adapter_faults", port_, tr("mlxlink says: {}", advice), Action::repair);
    if (!add_module_faults() && !complains) add("adapter_faults", port_, 0);
  }

  /// One with no cable, or that was switched off, is idle.
  void add_dead_link() {
    const std::string said = lower(fields_["Recommendation"] + fields_["State"]);
    if (!add_module_faults() && contains_any(said, {"unplugged", "closed by command", "disable"})) {
      add("ports_down", port_, 0);
    } else {
      add_fault("ports_down", port_, tr("the port is down ({})", fields_["State"]));
    }
  }

  bool add_module_faults() {
    bool found = false;
    for (const auto& [key, value] : fields_) {
      if (!contains(key, " Fault") || !contains(value, "1")) continue;
      add_fault("adapter_faults", port_, tr("mlxlink says: {}", fmt::format("{} {}", key, value)),
                Action::repair);
      found = true;
    }
    return found;
  }

  bool is_open_ = false;
  std::string next_port_;
  std::string port_;
  std::string lanes_of_;
  std::map<std::string, std::string> fields_;
};

}  // namespace

std::unique_ptr<OutputReader> read_mlxlink() { return std::make_unique<MlxlinkReader>(); }

}  // namespace shakedown
