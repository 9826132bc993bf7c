#pragma once

#include "lib/runner/messenger.h"
#include "lib/runner/program.h"
#include "lib/runner/protocol.h"

// The first step of a launch: every rank looks at its surroundings. The looking is a job for a short-lived
// worker, because a supervisor must not touch CUDA and because a sick driver can hang it.

namespace shakedown {

Order probe_order(bool needs_gpus, const Environment& environment, double timeout_s);

/// The program's handler, extended to answer probes and to pin the worker near its GPU.
JobHandler worker_handler(const Program& program);

/// A ProbeReport, or the text of a problem if the probe itself failed.
Json probe_reply(const Entry& outcome, const Messenger& messenger);

}  // namespace shakedown
