#pragma once

#include "analysis/model/run.h"

namespace shakedown {

/// In a run of --tune, moves all but the first launch with the site's settings from the measurements to
/// `tuning`, so that no limit sees them. Wrong data stays: no setting excuses it.
void set_tuning_aside(Run& run);

}  // namespace shakedown
