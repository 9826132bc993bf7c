// mlxlink, as text or as JSON.

#include "lib/model/mlxlink.h"

#include "analysis/import/readings/readings.h"
#include "analysis/import/results/part_readings.h"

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
      output_.emplace();
    }
    return (output_ && output_->add(text)) || begins;
  }

  void finish() override {
    if (output_ && !output_->field("State").empty())
      output_->field("State") == "Active" ? add_link(*output_) : add_dead_link(*output_);
    output_.reset();
  }

 private:
  void add_link(const MlxlinkOutput& output) {
    add("ports_down", port_, 0);
    for (const auto& [metric, reading] : output.readings()) {
      // A rate that has not been counted for long enough shows nothing, either way.
      if (!std::isnan(reading.value)) take_part_reading(add(metric, port_, reading.value), reading);
    }
    add_port_errors(port_, leading_number(output.field("Link Error Recovery Counter")),
                    leading_number(output.field("Link Down Counter")));
  }

  /// One with no cable, or that was switched off, is idle.
  void add_dead_link(const MlxlinkOutput& output) {
    const Strings faults = output.module_faults();
    for (const std::string& fault : faults) add_fault("module_faults", port_, Message::stored(fault));
    const std::string said = lower(output.field("Recommendation") + output.field("State"));
    if (faults.empty() && contains_any(said, {"unplugged", "closed by command", "disable"})) {
      add("ports_down", port_, 0);
    } else {
      add_fault("ports_down", port_, tr("the port is down ({})", output.field("State")));
    }
  }

  std::string next_port_;
  std::string port_;
  std::optional<MlxlinkOutput> output_;
};

}  // namespace

std::unique_ptr<OutputReader> read_mlxlink() { return std::make_unique<MlxlinkReader>(); }

}  // namespace shakedown
