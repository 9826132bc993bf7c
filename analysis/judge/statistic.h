#pragma once

#include "analysis/model/run.h"
#include "lib/model/profile/profile.h"

namespace shakedown {

/// The point of that placement which a statistic picks; null if the sweep has none such.
const Point* pick_point(const Group& group, const Test& test, const Statistic& statistic,
                        bool in_place = false);

/// The figure by which a group is set against its peers: for a collective the plateau, since a collapse hides
/// behind a peak. Unknown if it has none.
double steady_figure(const Group& group, const Test& test);

/// The largest size measured; 0 where the input gives no sizes.
std::uint64_t largest_size(const Group& group);

/// Whether a sweep reached `bytes`, allowing for sizes rounded down to divide among the ranks.
bool reaches(const Group& group, std::uint64_t bytes);

/// The slowest large size that lies beyond the peak and has less than half its bandwidth, or lies before it
/// and takes more than twice as long. The peak is out of place, and the slow size may be in place.
const Point* find_collapse(const Group& group, const Test& test);

}  // namespace shakedown
