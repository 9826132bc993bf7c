#pragma once

#include "analysis/model/run.h"
#include "lib/results/records.h"

// What a machine is judged on with no profile: what its cards say of themselves, and how far their counters
// rose.

namespace shakedown {

OwnBound cards_own_bound(double value);
/// Sets the bounds of one host's groups of one test, from what each card and its neighbours report.
void set_own_bounds(const Test& test, const Host& host, const std::vector<Group*>& groups);

/// The test that judges the rise of a counter; null for any other series.
const Test* rise_test_of(const std::string& counter);
/// Gives `group` the rise between two readings of that counter, and the most that is allowed in so long.
void take_rise(Group& group, const std::string& counter, const Sample& first, const Sample& last);

/// link_errors, link_flaps and bond_members_down, for each rail of each host of a run.
std::vector<Measurement> link_health_of(const Run& run, const Cluster& cluster);

}  // namespace shakedown
