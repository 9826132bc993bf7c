// The table of dcgmi health --check.

#include "analysis/import/readers.h"
#include "analysis/import/readings/readings.h"

namespace shakedown {
namespace {

bool is_a_health(std::string_view word) { return has(Strings{"Healthy", "Warning", "Failure"}, word); }

class DcgmHealthReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (text[0] != '|' || (!is_open_ && !contains(text, "Overall Health"))) {
      if (!text.starts_with("+=")) finish();
      return false;
    }
    const std::string_view name = trim(after(text, "|", "|"));
    const std::string_view value = trim(after(text.substr(1), "|", "|"));
    if (name.starts_with("Overall Health")) {
      finish();
      overall_ = name.size() > 15 ? Field(name).value : value;
      is_open_ = is_a_health(overall_);
    } else if (contains(name, "GPU ID") || (name.starts_with("->") && leading_number(name.substr(2)) >= 0)) {
      parts_.push_back({gpu_part(name.substr(name.find_last_not_of("0123456789") + 1)), std::string(value)});
    } else if (!value.empty() && !is_a_health(value)) {
      if (parts_.empty()) parts_.push_back({"", overall_});
      if (std::string& words = parts_.back().words; words.size() < 400) words += fmt::format("{} ", value);
    }
    return is_open_;
  }

  void finish() override {
    if (!std::exchange(is_open_, false)) return;
    if (std::ranges::count(parts_, overall_, &Part::health) == 0) parts_.push_back({"", overall_});
    for (const auto& [gpu, health, words] : std::exchange(parts_, {})) {
      if (health == "Healthy") {
        add("dcgm", gpu, 0);
      } else if (health == "Failure") {
        add_fault("dcgm", gpu, tr("DCGM failed it: {}", trim(words)), dcgm_remedy(words));
      } else {
        add_doubt("dcgm", gpu, tr("DCGM warned: {}", trim(words)));
      }
    }
  }

 private:
  struct Part {
    std::string gpu;
    std::string health;
    std::string words;
  };

  bool is_open_ = false;
  std::string overall_;
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<OutputReader> read_dcgm_health() { return std::make_unique<DcgmHealthReader>(); }

}  // namespace shakedown
