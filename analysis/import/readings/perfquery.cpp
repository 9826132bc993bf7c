#include "analysis/import/readings/readings.h"

namespace shakedown {
namespace {

class PerfqueryReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (text.starts_with("# Port ") && contains(text, "counters: ")) {
      finish();
      port_ = fmt::format("LID {} port {}", after(text, "Lid "), after(text, " port "));
      return true;
    }
    // "SymbolErrorCounter:..............0"
    const Field field(text);
    if (port_.empty() || !field.value.starts_with('.')) return false;
    const double count = leading_number(field.value.substr(field.value.rfind('.') + 1));
    static const Strings physical{"SymbolErrorCounter", "PortRcvErrors", "LinkErrorRecoveryCounter",
                                  "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors"};
    if (has(physical, field.key)) errors_ += count;
    if (field.key == "LinkDownedCounter") times_down_ = count;
    return true;
  }

  void finish() override {
    if (!port_.empty()) add_port_errors(port_, std::exchange(errors_, 0), std::exchange(times_down_, 0));
  }

 private:
  std::string port_;
  double errors_ = 0;
  double times_down_ = 0;
};

}  // namespace

std::unique_ptr<OutputReader> read_perfquery() { return std::make_unique<PerfqueryReader>(); }

}  // namespace shakedown
