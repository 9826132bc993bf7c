#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shakedown {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;

/// A figure that is not known. It compares false with everything, so it can never meet a limit.
inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// These accept the whole of `text` or nothing. `to_number` also reads "nan" and "inf".
std::optional<double> to_number(std::string_view text);
std::optional<std::uint64_t> to_unsigned(std::string_view text);

/// These throw an Error that says what was expected.
int parse_integer(std::string_view text, int least, int most = std::numeric_limits<int>::max());
std::vector<int> parse_integers(std::string_view text, int least);
double parse_positive(std::string_view text);
bool parse_switch(std::string_view text);
/// "on,off".
std::vector<bool> parse_switches(std::string_view text);

/// "8", "64K", "1.5MiB", "16 GB". Every suffix is binary, as in nccl-tests.
std::uint64_t parse_size(std::string_view text);

/// In seconds: "90", "90s", "30 min", "12h" or "2d".
double parse_duration(std::string_view text);

/// So many nodes of so many GPUs.
struct Shape {
  int nodes = 0;
  int gpus_per_node = 0;

  [[nodiscard]] int ranks() const { return nodes * gpus_per_node; }
  [[nodiscard]] std::string name() const;
  auto operator<=>(const Shape&) const = default;
};

/// "2x8".
Shape parse_shape(std::string_view text);

std::string format_size(std::uint64_t bytes);
/// In powers of ten, as storage is sold: "988 GB".
std::string format_gigabytes(std::uint64_t bytes);
/// "64 KiB", or "5 sizes, 1 MiB to 16 MiB".
std::string describe_sizes(const std::vector<std::uint64_t>& sizes);
std::string format_duration(double seconds);

/// "2026-03-01 14:05 UTC", or with the seconds too; empty if it is unknown.
std::string format_date(double unix_time, bool with_seconds = false);

/// Two decimals, or three significant digits for small values; "-" when unknown.
std::string format_figure(double value);

}  // namespace shakedown
