// The OSU micro-benchmarks and Intel's IMB. A bandwidth counts at its best size, and a latency at its first.

#include "analysis/import/readings/readings.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

class MpiBenchmarkReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (text.starts_with("# OSU ") || text.starts_with("# Benchmarking ")) {
      finish();
      name_ = text.substr(2, std::min(text.find(" Test"), std::size_t{80}) - 2);
      if (name_.starts_with("Benchmarking")) name_.replace(0, name_.find(' '), "IMB");
    }
    if (name_.empty()) return false;
    if (text.starts_with("# #processes = ")) name_ += fmt::format(" on {} ranks", after(text, "= "));
    if (text.starts_with("# Size") || text.starts_with("# Avg") || text.starts_with("#bytes") ||
        text.starts_with("#repetitions"))
      read_heading(text);
    if (text[0] == '#') return true;
    if (text.starts_with("DATA VALIDATION ERROR")) return fail(text);
    const Strings cells = split(text, " \t");
    if (cells.size() <= column_ || cells.size() > 12 || !to_number(cells[0]) || !to_number(cells[column_]) ||
        !is_in_rows_) {
      is_in_rows_ = is_in_rows_ && std::isnan(figure_);
      return false;
    }
    if (has(cells, "Pass") || has_defects_) add_no_faults({"mpi_errors"});
    if (has(cells, "Fail") || (has_defects_ && leading_number(cells.back()) > 0)) fail(text);
    const double value = leading_number(cells[column_]);
    if (is_a_rate_) figure_ = std::fmax(figure_, value / 1000);
    // IMB begins with no data at all, which a collective does not even send.
    if (!is_a_rate_ && std::isnan(figure_) && cells[0] != "0") figure_ = value;
    return true;
  }

  void finish() override {
    if (!name_.empty() && std::isnan(figure_)) add_doubt("mpi_errors", "", tr("{} printed no figure", name_));
    if (figure_ >= 0) add(is_a_rate_ ? "mpi_bandwidth" : "mpi_latency", "", figure_, "", name_);
    name_.clear();
    figure_ = unknown;
    is_in_rows_ = false;
  }

 private:
  void read_heading(std::string_view text) {
    is_in_rows_ = true;
    is_a_rate_ = contains_any(text, {"MB/s", "Mbytes/sec"});
    has_defects_ = text.ends_with("defects");
    column_ = text.starts_with("# Avg") ? 0 : 1;
    const Strings names = text.starts_with("# ") ? Strings{} : split(text, " \t");
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (is_a_rate_ ? names[at] == "Mbytes/sec" : names[at] == "t[usec]" || names[at] == "t_avg[usec]")
        column_ = at;
    }
  }

  bool fail(std::string_view said) {
    add_fault("mpi_errors", "",
              tr("{} found wrong data: {}", name_, join(split(said.substr(0, 160), " \t"), " ")));
    return true;
  }

  std::string name_;
  bool is_in_rows_ = false;
  bool is_a_rate_ = false;
  bool has_defects_ = false;
  std::size_t column_ = 1;
  double figure_ = unknown;
};

}  // namespace

std::unique_ptr<OutputReader> read_mpi_benchmarks() { return std::make_unique<MpiBenchmarkReader>(); }

}  // namespace shakedown
