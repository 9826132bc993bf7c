#pragma once

#include "lib/plan/plan.h"
#include "lib/results/rank_writer.h"
#include "lib/runner/worker/job.h"

// The coordinator, on rank 0, moves the job on in steps. In each it sends every supervisor one request and
// waits for one reply from each, so every step is also a roll call.

namespace shakedown {

struct Request {
  enum class Type {
    probe,   ///< An Order. The reply is a ProbeReport, or the text of a problem.
    attach,  ///< An Attachment. The reply is whether the rank sees the results file.
    run,   ///< What this rank has of its own, over the Order in the enclosure. The reply is the Entry that it
           ///< recorded.
    idle,  ///< An Order. A worker of another variant is stopped.
    inquire,  ///< If true, the reply is what became of asking NCCL's RAS about a hang.
    discard,  ///< If true, the worker is killed.
    finish,   ///< The reply, the Extent that the rank has used, comes once the worker has gone.
    // These are no steps, and get no reply.
    shared,  ///< The values of an exchange.
    cancel,  ///< Another of the group failed.
    paused,  ///< Some rank waits for the file system, so all deadlines begin again.
    exit,    ///< The ExitCode.
  };

  Type type = Type::finish;
  Json body;
  /// A step's name, and how long a supervisor waits for the next before it declares rank 0 lost.
  std::string step;
  double patience_s = 0;
};

struct Response {
  enum class Type {
    reply,
    relay,    ///< An Entry for rank 0 to write.
    share,    ///< Its worker's part of an exchange.
    ready,    ///< Its worker waits for those of all groups.
    waiting,  ///< It waits for the file system.
    trouble,  ///< Why it cannot go on.
  };

  Type type = Type::reply;
  Json body;
  /// The event and the samples of a reply to `run`.
  std::vector<std::uint8_t> rows;
};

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

SHAKEDOWN_DECLARE_JSON(Request);

SHAKEDOWN_DECLARE_JSON(Order);
SHAKEDOWN_DECLARE_JSON(Attachment);

}  // namespace shakedown
