#include "analysis/import/readings/readings.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

class HplReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (contains(text, "HPLinpack")) is_unchecked_ = true;
    if (contains(text, "||Ax-b||") && (text.ends_with("PASSED") || text.ends_with("FAILED"))) {
      is_unchecked_ = false;
      add("hpl_errors", "", text.ends_with("FAILED") ? 1 : 0).note = tr("HPL's check of its residual FAILED");
      return true;
    }
    // "WR11C2R4  N  NB  P  Q  Time  Gflops"
    const Strings cells = text[0] == 'W' ? split(text, " \t") : Strings{};
    if (cells.size() >= 7 && to_unsigned(cells[1]) && to_unsigned(cells[4]) && to_number(cells[6])) {
      add("hpl_tflops", "", leading_number(cells[6]) / 1000, "",
          fmt::format("N={} on {}x{}", cells[1], cells[3], cells[4]));
      return is_unchecked_ = true;
    }
    // Its reports of progress, and the legend of its table.
    return contains_any(text, {"Gflops", "GFLOPS", "GF=", "residual checks", "Prog="});
  }

  void finish() override {
    if (is_unchecked_) add_doubt("hpl_errors", "", tr("HPL did not get as far as checking its result"));
  }

 private:
  bool is_unchecked_ = false;
};

}  // namespace

std::unique_ptr<OutputReader> read_hpl() { return std::make_unique<HplReader>(); }

}  // namespace shakedown
