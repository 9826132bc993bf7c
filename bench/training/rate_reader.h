#pragma once

#include <regex>
#include <string>
#include <vector>

namespace shakedown {

/// Finds the it/s that a training program prints.
class RateReader {
 public:
  struct Rate {
    double it_per_s = 0;
    /// When it was read.
    double time_s = 0;
  };

  /// The first group of `pattern` is the rate. An empty one reads tqdm's it/s and s/it. Throws if it is no
  /// regular expression, or has no group.
  explicit RateReader(const std::string& pattern);

  /// A carriage return ends a line too, and a line may come in pieces.
  void read(std::string_view output, double time_s);
  [[nodiscard]] const std::vector<Rate>& rates() const { return rates_; }
  [[nodiscard]] const std::string& last_line() const { return last_line_; }

 private:
  void end_line(double time_s);

  bool tqdm_;
  std::regex pattern_;
  std::string line_;
  std::string last_line_;
  std::vector<Rate> rates_;
};

struct SteadyRate {
  double it_per_s = 0;
  /// False if no reading fell within the window, so that all after the warm-up had to be used.
  bool within_window = true;
};

/// The mean of the readings after the first `warmup_share` of them that came between `from_s` and `to_s`.
/// There must be at least one reading.
SteadyRate steady_rate(const std::vector<RateReader::Rate>& rates, double warmup_share, double from_s,
                       double to_s);

}  // namespace shakedown
