#include "lib/core/units.h"

#include <fmt/chrono.h>

#include <charconv>
#include <cmath>

#include "lib/core/error.h"
#include "lib/core/text.h"

namespace shakedown {
namespace {

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(end - text.size(), end, value);
  if (text.empty() || result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace

std::optional<double> to_number(std::string_view text) { return whole_text_as<double>(text); }

std::optional<std::uint64_t> to_unsigned(std::string_view text) { return whole_text_as<std::uint64_t>(text); }

int parse_integer(std::string_view text, int least, int most) {
  const std::optional<int> value = whole_text_as<int>(text);
  if (value && *value >= least && *value <= most) return *value;
  if (most == std::numeric_limits<int>::max()) {
    throw Error("'{}' is not a whole number of at least {}", text, least);
  }
  throw Error("'{}' is not a whole number from {} to {}", text, least, most);
}

std::vector<int> parse_integers(std::string_view text, int least) {
  std::vector<int> values;
  for (const std::string& piece : split(text, ", ")) add_once(values, parse_integer(piece, least));
  if (values.empty()) throw Error("the list is empty");
  return values;
}

double parse_positive(std::string_view text) {
  const std::optional<double> value = to_number(text);
  if (value && std::isfinite(*value) && *value > 0) return *value;
  throw Error("'{}' is not a number above 0{}", text,
              contains(text, ",") ? tr("; write decimals with a point and no thousands separator") : "");
}

bool parse_switch(std::string_view text) {
  const std::string word = lower(trim(text));
  if (word == "true" || word == "on" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "off" || word == "no" || word == "0") return false;
  throw Error("'{}' is neither on nor off", text);
}

std::vector<bool> parse_switches(std::string_view text) {
  std::vector<bool> settings;
  for (const std::string& item : split(text, ", ")) add_once(settings, parse_switch(item));
  if (settings.empty()) throw Error("the list is empty");
  return settings;
}

std::uint64_t parse_size(std::string_view text) {
  const std::string word = lower(trim(text));
  const std::size_t digits = std::min(word.find_first_not_of("0123456789."), word.size());
  const std::optional<double> number = to_number(word.substr(0, digits));
  std::string_view suffix = trim(std::string_view(word).substr(digits));
  double scale = 1;
  if (const std::size_t power = std::string_view("kmgt").find(suffix.substr(0, 1));
      !suffix.empty() && power != std::string_view::npos) {
    scale = std::pow(1024.0, static_cast<double>(power + 1));
    suffix.remove_prefix(suffix.substr(1) == "ib" || suffix.substr(1) == "i" ? 2 : 1);
  }
  const double bytes = number.value_or(0) * scale;
  if ((!suffix.empty() && suffix != "b") || bytes < 1 || bytes > 0x1p50 || bytes != std::floor(bytes)) {
    throw Error("'{}' is not a size such as 8, 64K, 1M or 16G", text);
  }
  return static_cast<std::uint64_t>(bytes);
}

double parse_duration(std::string_view text) {
  const std::map<std::string, double, std::less<>> units{
      {"", 1},     {"s", 1},       {"m", 60},       {"min", 60},     {"minutes", 60},
      {"h", 3600}, {"hour", 3600}, {"hours", 3600}, {"days", 86400}, {"d", 86400}};
  const std::string word = lower(trim(text));
  const std::size_t digits = std::min(word.find_first_not_of("0123456789."), word.size());
  const std::optional<double> number = to_number(word.substr(0, digits));
  const auto unit = units.find(trim(std::string_view(word).substr(digits)));
  if (!number || unit == units.end()) throw Error("'{}' is not a duration such as 90s, 30m, 12h or 2d", text);
  return *number * unit->second;
}

std::string Shape::name() const { return fmt::format("{}x{}", nodes, gpus_per_node); }

Shape parse_shape(std::string_view text) {
  const Strings parts = split(lower(text), "x");
  if (parts.size() != 2) throw Error("'{}' is not a shape such as 2x8 (nodes x GPUs per node)", text);
  return {parse_integer(parts[0], 1, 100'000), parse_integer(parts[1], 1, 1024)};
}

std::string format_size(std::uint64_t bytes) {
  constexpr std::array names{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1023.95 && unit + 1 < names.size(); ++unit) value /= 1024;
  return fmt::format("{:.4g} {}", value, names.at(unit));
}

std::string describe_sizes(const std::vector<std::uint64_t>& sizes) {
  if (sizes.size() == 1) return format_size(sizes[0]);
  return fmt::format("{}, {} to {}", counted(sizes.size(), "size"), format_size(sizes.front()),
                     format_size(sizes.back()));
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  if (seconds < 6000) return fmt::format("{:.1f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::string format_date(double unix_time, bool with_seconds) {
  constexpr double year_9999 = 2.5e11;
  if (!(unix_time > 0 && unix_time < year_9999)) return "";
  const std::tm time = fmt::gmtime(static_cast<std::time_t>(unix_time));
  return fmt::format("{:%Y-%m-%d %H:%M}{} UTC", time, with_seconds ? fmt::format(":{:02}", time.tm_sec) : "");
}

std::string format_gigabytes(std::uint64_t bytes) {
  const double gigabytes = 1e-9 * static_cast<double>(bytes);
  return gigabytes >= 100 ? fmt::format("{:.0f} GB", gigabytes) : fmt::format("{:.3g} GB", gigabytes);
}

std::string format_figure(double value) {
  if (!std::isfinite(value)) return "-";
  return value == 0 || std::abs(value) >= 1 ? fmt::format("{:.2f}", value) : fmt::format("{:.3g}", value);
}

}  // namespace shakedown
