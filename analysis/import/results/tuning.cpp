#include "analysis/import/results/tuning.h"

namespace shakedown {

void set_tuning_aside(Run& run) {
  const auto is_tuned = [](const Measurement& measurement) {
    return measurement.variant.starts_with(tuned_prefix);
  };
  if (std::ranges::none_of(run.measurements, is_tuned)) return;
  for (Measurement& measurement : run.measurements) {
    if (run.tuning.empty() || run.tuning.back().variant != measurement.variant ||
        run.tuning.back().label != measurement.label)
      run.tuning.push_back({measurement.variant, measurement.settings, measurement.label, measurement.shape});
    TuningLaunch& launch = run.tuning.back();
    for (const Group& group : measurement.groups) {
      if (group.health != Health::sound && launch.trouble.empty()) launch.trouble = group.reason;
      for (const Point& point : group.points) {
        if (point.in_place || group.health != Health::sound) continue;
        double& time_us = launch.times[{measurement.test.name(), point.bytes}];
        time_us = std::max<double>(time_us, point.time_us);
      }
    }
    if (!is_tuned(measurement) && measurement.label.empty()) continue;
    std::erase_if(measurement.groups, [&](const Group& group) {
      return is_tuned(measurement) ? group.trouble != FailureKind::wrong_data
                                   : group.health != Health::failed;
    });
  }
  std::erase_if(run.measurements, [](const Measurement& measurement) { return measurement.groups.empty(); });
}

}  // namespace shakedown
