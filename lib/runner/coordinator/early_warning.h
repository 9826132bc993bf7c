#pragma once

#include "lib/model/ceiling.h"
#include "lib/model/profile/profile.h"
#include "lib/runner/program.h"

namespace shakedown {

/// Keeps a progress line from calling a figure ok that misses its limit. It knows less than `analyze`
/// does, so where a limit depends on the run it speaks only of a figure that is far off.
class EarlyWarning {
 public:
  /// By the profile of the launch, or else by that of the GPU model.
  explicit EarlyWarning(const Manifest& manifest);

  /// "allreduce is 41.20 GB/s, and its limit is 440.00"; empty if there is nothing to say.
  [[nodiscard]] std::string of(const Case& planned, const Headline& headline) const;

  /// The highest bandwidth that a limit asks of a collective; 0 if none does.
  [[nodiscard]] double least_bandwidth(const Case& planned) const;

 private:
  [[nodiscard]] std::vector<const Limit*> limits_for(const Case& planned, const Test& test) const;
  [[nodiscard]] double bound_of(const Limit& limit, const Case& planned, const Test& test) const;

  const Manifest& manifest_;
  Profile profile_;
  NodeLinks links_;
};

}  // namespace shakedown
