#include "bench/training/rate_reader.h"

#include <span>

#include "lib/core/error.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

namespace shakedown {

namespace {

/// std::regex recurses for each character, so a longer line could overflow the stack. Its end is kept.
constexpr std::size_t max_rate_line_bytes = 2000;

/// "1,234.5" without its comma. "12,5" stays, and is then no number.
std::string without_grouping(std::string number) {
  static const std::regex grouped(R"(\d{1,3}(,\d{3})+(\.\d+)?)");
  if (std::regex_match(number, grouped)) std::erase(number, ',');
  return number;
}

std::regex compile_rate_pattern(const std::string& pattern) {
  try {
    std::regex compiled(pattern);
    if (compiled.mark_count() == 0) {
      throw Error("'{}' has no group in brackets to take the rate from", pattern);
    }
    return compiled;
  } catch (const std::regex_error& error) {
    throw Error("'{}' is not a regular expression: {}", pattern, error.what());
  }
}

}  // namespace

RateReader::RateReader(const std::string& pattern)
    : tqdm_(pattern.empty()),
      pattern_(compile_rate_pattern(tqdm_ ? R"((\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?) ?([kM]?)(it/s|s/it))"
                                          : pattern)) {}

void RateReader::read(std::string_view output, double time_s) {
  for (const char c : output) {
    if (c == '\r' || c == '\n') {
      end_line(time_s);
      continue;
    }
    if (line_.size() == max_rate_line_bytes) line_.erase(0, max_rate_line_bytes / 2);
    line_ += c;
  }
}

void RateReader::end_line(double time_s) {
  if (!trim(line_).empty()) last_line_ = trim(line_);
  if (std::smatch found; std::regex_search(line_, found, pattern_)) {
    double rate = to_number(without_grouping(std::string(trim(found.str(1))))).value_or(unknown);
    if (tqdm_ && found.length(2) > 0) rate *= found.str(2) == "k" ? 1e3 : 1e6;
    if (tqdm_ && found.str(3) == "s/it") rate = 1 / rate;
    if (std::isfinite(rate) && rate >= 0) rates_.push_back({rate, time_s});
  }
  line_.clear();
}

SteadyRate steady_rate(const std::vector<RateReader::Rate>& rates, double warmup_share, double from_s,
                       double to_s) {
  const auto warm =
      std::span(rates).subspan(static_cast<std::size_t>(warmup_share * static_cast<double>(rates.size())));
  const auto inside = [&](const RateReader::Rate& rate) {
    return rate.time_s >= from_s && rate.time_s <= to_s;
  };
  SteadyRate steady{0, std::ranges::any_of(warm, inside)};
  double count = 0;
  for (const RateReader::Rate& rate : warm) {
    if (!steady.within_window || inside(rate)) steady.it_per_s += (rate.it_per_s - steady.it_per_s) / ++count;
  }
  return steady;
}

}  // namespace shakedown
