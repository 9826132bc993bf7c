#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "lib/core/json.h"
#include "lib/core/units.h"

namespace shakedown {

static_assert(std::endian::native == std::endian::little);

/// One run of one case by one group of ranks.
struct TrialKey {
  std::uint32_t case_index = 0;
  std::uint32_t round = 0;
  std::uint32_t group = 0;
  /// 1 for the first launch, and one more for each --resume.
  std::uint32_t attempt = 0;

  auto operator<=>(const TrialKey&) const = default;
};

enum class SampleStatus : std::uint16_t { not_run, correct, wrong, unchecked };

/// One rank's measurement of one point of a case.
struct Sample {
  std::uint32_t checksum = 0;
  SampleStatus status = SampleStatus::not_run;
  std::uint16_t series = 0;
  std::uint32_t rank = 0;
  std::uint32_t point = 0;
  TrialKey trial;
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  std::uint64_t iterations = 0;
  std::uint64_t wrong = 0;
  double time_us = unknown;
  double it_per_s = unknown;
  double algbw_gb_s = unknown;
  double busbw_gb_s = unknown;
  /// The standard deviation of the time between laps, over its mean.
  double spread = unknown;
  /// For series that are not a time or a bandwidth.
  double value = unknown;
  double unix_time = 0;
  /// For series that concern one device or one peer; otherwise -1.
  std::int32_t device = -1;
  std::int32_t peer = -1;
};
static_assert(sizeof(Sample) == 128);

enum class EventKind : std::uint32_t {
  not_run,
  started,
  completed,
  error,      ///< The worker reported a failed call.
  crashed,    ///< The worker process ended.
  frozen,     ///< The worker process was stopped, or stuck in the kernel.
  timed_out,  ///< The worker was alive at the deadline.
  cancelled,  ///< The worker was alive when another of its group failed.
  lost,       ///< The supervisor `subject` stopped answering.
  overflow,   ///< This rank's reserved space ran out.
  run_ended,
};

/// A step in a rank's history. Its text, a JSON object, lies in the rank's heap.
struct Event {
  std::uint32_t checksum = 0;
  EventKind kind = EventKind::not_run;
  std::uint32_t rank = 0;
  /// The size of the group.
  std::uint32_t members = 0;
  TrialKey trial;
  /// Steps and operations begun. Ranks of a group count alike, so the lowest is the one that fell behind.
  std::uint64_t progress = 0;
  double unix_time = 0;
  std::uint32_t text_offset = 0;
  std::uint32_t text_length = 0;
  std::uint32_t text_checksum = 0;
  std::int32_t subject = -1;
};
static_assert(sizeof(Event) == 64);

/// CRC-32, as zlib computes it.
std::uint32_t checksum_of(std::span<const std::byte> bytes);
inline std::uint32_t checksum_of(std::string_view text) {
  return checksum_of(std::as_bytes(std::span(text)));
}

/// Of all that follows the checksum field.
template <typename Row>
std::uint32_t row_checksum(const Row& row) {
  return checksum_of(std::as_bytes(std::span(&row, 1)).subspan(sizeof row.checksum));
}

/// Counts of one rank's rows and heap bytes: those reserved, or those used.
struct Extent {
  std::uint64_t samples = 0;
  std::uint64_t events = 0;
  std::uint64_t heap_bytes = 0;
};

/// Where the reserved space lies in the file.
struct Layout {
  Extent per_rank;
  std::uint64_t samples_offset = 0;
  std::uint64_t events_offset = 0;
  std::uint64_t heap_offset = 0;
  std::uint64_t token_offset = 0;
};

/// What a rank has to say beside its readings. The keys name a series, or a device.
struct Notes {
  using Texts = std::map<std::string, std::string>;

  /// What lies behind a figure, such as which Xid was seen.
  Texts about;
  /// What could not be measured here, and why.
  Texts skipped;
  /// Failures that the job outlived.
  Texts faults;
  /// Whatever else the program stores, such as the settings in force.
  Json data;
};
SHAKEDOWN_DECLARE_JSON(Notes);

}  // namespace shakedown
