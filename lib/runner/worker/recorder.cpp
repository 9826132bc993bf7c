#include "lib/runner/worker/recorder.h"

#include "lib/core/clock.h"
#include "lib/core/error.h"

namespace shakedown {

void Recorder::put(std::string_view series, double value, Sample sample) {
  const auto found = std::find(job_.series.begin(), job_.series.end(), series);
  if (found == job_.series.end()) throw Error("the plan has no series '{}' for {}", series, job_.test);
  sample.status = sample.wrong > 0 ? SampleStatus::wrong : SampleStatus::correct;
  sample.series = static_cast<std::uint16_t>(found - job_.series.begin());
  sample.point = count_++;
  sample.value = value;
  sample.unix_time = unix_time();
  context_.emit(sample);
}

void Recorder::put_wrong(std::string_view series, std::uint64_t wrong, Sample sample) {
  sample.wrong = wrong;
  put(series, static_cast<double>(wrong), sample);
}

void Recorder::put_count(const std::string& series, const Strings& amiss) {
  put(series, static_cast<double>(amiss.size()));
  if (!amiss.empty()) describe(series, join_some(amiss, 4));
}

}  // namespace shakedown
