#pragma once

#include "bench/rdma/verbs/connection.h"
#include "lib/core/units.h"

// The timed loops. Nothing in them allocates, and each throws if its link stays silent.

namespace shakedown {

struct LinkFigures {
  std::uint64_t messages = 0;
  double seconds = 0;
  /// GB/s, or microseconds.
  double mean = unknown;
  double median_us = unknown;
  double p99_us = unknown;
  double max_us = unknown;
  /// Between laps, as a share of the mean.
  double spread = unknown;
};

/// Sends one empty write on each queue pair and waits for its acknowledgement.
void check_reach(Connection& connection);

/// Keeps every send queue full for the duration. As in perftest, the time runs from the first post to the
/// last completion. `is_target` matters only to a send, whose target must keep receives posted.
LinkFigures run_bandwidth(Connection& connection, bool initiates, bool is_target);

/// As in perftest: a write or a send is half of a ping-pong, a read is the whole round trip, and the mean
/// leaves out the two largest samples.
LinkFigures run_latency(Connection& connection, bool initiates);

}  // namespace shakedown
