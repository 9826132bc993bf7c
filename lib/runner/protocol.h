#pragma once

#include <cstdint>
#include <string>

#include "lib/plan/plan.h"
#include "lib/results/rank_writer.h"
#include "lib/runner/worker/job.h"

// The coordinator, on rank 0, moves the job on in steps. In each it sends every supervisor one request and
// waits for one "reply" from each, so every step is also a roll call.
//
//   request   body        reply
//   probe     Order       ProbeReport, or "problem"
//   attach    Attachment  "shared": whether the rank sees the results file
//   run       Order       the Entry that it recorded
//   idle      Order       nothing; a worker of another variant is stopped
//   inquire   bool        if true, what became of asking NCCL's RAS about a hang
//   discard   bool        nothing; if true, the worker is killed
//   finish                nothing, once the worker has gone
//
// Within a step, a supervisor may send "relay" (an Entry to write for it), "share" (its worker's part of an
// exchange) and "trouble" (it cannot go on). The coordinator may send "shared", "cancel" (another of the
// group failed) and "exit". A request carries "patience_s": how long a supervisor waits for the next one
// before it declares rank 0 lost.

namespace shakedown {

/// How long past a step's deadline the coordinator waits for a supervisor before declaring it lost.
inline constexpr double reply_grace_s = 4;

inline constexpr double inquiry_timeout_s = 8;

struct Order {
  Job job;
  std::string variant;
  Environment environment;
  bool in_supervisor = false;
  /// One rank of each host does.
  bool read_counters = false;
  double timeout_s = 0;
  std::uint32_t case_index = 0;
  std::uint32_t round = 0;
  std::uint32_t group = 0;
};

struct Attachment {
  std::string path;
  Layout layout;
  Extent used;
  std::uint64_t token = 0;
  std::uint32_t attempt = 0;
  /// For this rank's logs; empty to keep none.
  std::string evidence_folder;
};

SHAKEDOWN_DECLARE_JSON(Order);
SHAKEDOWN_DECLARE_JSON(Attachment);

}  // namespace shakedown
