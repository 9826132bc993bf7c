// What nvidia-smi prints with no flag, and its complaints in any form.

#include "analysis/import/readings/readings.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

class SmiTableReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (read_complaint(text)) return true;
    if (text.starts_with("| NVIDIA-SMI ")) {
      end_table();
      in_ = In::gpus;
    }
    if (text[0] != '|' && text[0] != '+') return false;
    if (contains_any(text, {"| Processes:", "| MIG devices:"}) && in_ == In::gpus) in_ = In::rest;
    if (in_ == In::gpus && text[0] == '|') read_row(split(text, "|"));
    // Any other table begins with a rule too, so this one ends at its last.
    const bool was_in = in_ != In::nothing;
    if (in_ == In::rest && text.starts_with("+--") && std::exchange(listed_, false)) in_ = In::nothing;
    if (in_ == In::rest && text.starts_with("|==") && !contains(text, "+")) listed_ = true;
    return was_in;
  }

  void finish() override {
    end_table();
    if (!gpu_.empty()) add_no_faults({"driver_faults"});
  }

 private:
  void end_table() {
    if (gpus_ > 0) add("gpu_count", "", std::exchange(gpus_, 0));
  }

  bool read_complaint(std::string_view text) {
    const Message said = std::string(text.substr(0, 160));
    if (contains(text, "infoROM is corrupted")) {
      add_fault("driver_faults", gpu_part(after(text, "at gpu ")), said, Action::repair);
    } else if (text.starts_with("Unable to determine the device handle for ")) {
      const std::size_t address = text.find("0000:");
      add_fault("driver_faults", address == std::string_view::npos ? "" : gpu_part(text.substr(address, 10)),
                said);
    } else if (text.starts_with("NVIDIA-SMI has failed") || text.starts_with("Failed to initialize NVML")) {
      add_fault("driver_faults", "", said, Action::configure);
    } else {
      return false;
    }
    return true;
  }

  /// A GPU has a row with its number, address and errors, and then one with its fan, heat and power.
  void read_row(const Strings& cells) {
    if (cells.size() != 3) return;
    const Strings first = split(cells[0], " ");
    const Strings second = split(cells[1], " ");
    if (first.size() >= 3 && !second.empty() && to_unsigned(first[0]) && contains(second[0], ":")) {
      ++gpus_;
      gpu_ = gpu_part(first[0]);
      run.gpu_numbers[short_pci_address(second[0])] = gpu_;
      run.gpu_name = join(Strings(first.begin() + 1, first.end() - 1), " ");
      if (const double errors = leading_number(cells[2]); errors >= 0) add("ecc_uncorrected", gpu_, errors);
    } else if (first.size() > 2 && first[1].ends_with('C') && leading_number(first[1]) >= 0 &&
               !gpu_.empty()) {
      add("temperature", gpu_, leading_number(first[1]));
    }
    if (contains(join(cells), "ERR!") && !gpu_.empty())
      add_fault("driver_faults", gpu_, tr("nvidia-smi shows ERR! in place of a reading"));
  }

  enum class In { nothing, gpus, rest };

  In in_ = In::nothing;
  /// The list of processes has begun.
  bool listed_ = false;
  std::string gpu_;
  int gpus_ = 0;
};

}  // namespace

std::unique_ptr<OutputReader> read_smi_table() { return std::make_unique<SmiTableReader>(); }

}  // namespace shakedown
