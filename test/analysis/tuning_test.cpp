#include "analysis/judge/tuning.h"

#include "test/support/catch.h"

namespace shakedown {
namespace {

/// The defaults, a setting, and then both twice more. Each has this time at 1 GiB, and the setting is slower
/// at 1 KiB.
TuningOutcome outcome_of_times(const std::vector<double>& times_us) {
  static std::vector<TuningLaunch> launches;
  launches.clear();
  for (std::size_t at = 0; at < times_us.size(); ++at) {
    const bool tuned = at == 1 || at == 2 || at == 4;
    launches.push_back(
        {.variant = tuned ? "tuned_ring" : "pxn_on",
         .label = at < 2 ? "" : "repeat",
         .times = {{{"allreduce", kib}, tuned ? 12.0 : 10.0}, {{"allreduce", gib}, times_us[at]}}});
  }
  return conclude_tuning(launches);
}

}  // namespace

TEST_CASE("a setting is advised if it is still faster when measured again") {
  const TuningOutcome outcome = outcome_of_times({100, 50, 80, 101, 80, 99});
  CHECK(outcome.is_worth_it);
  CHECK(std::abs(outcome.gain - 0.25) < 1e-9);
  CHECK(std::abs(outcome.worst_loss - 0.2) < 1e-9);
  CHECK(outcome.worst_at.second == kib);
}

TEST_CASE("the defaults stay unless the gain is repeated, and beyond the noise") {
  CHECK_FALSE(outcome_of_times({100, 50, 99, 100, 100, 100}).is_worth_it);
  CHECK_FALSE(outcome_of_times({100, 90, 90, 108, 90, 94}).is_worth_it);
  CHECK_FALSE(outcome_of_times({100, 50, 50, 100}).is_worth_it);
  CHECK_FALSE(outcome_of_times({100, 100}).is_worth_it);
}

}  // namespace shakedown
