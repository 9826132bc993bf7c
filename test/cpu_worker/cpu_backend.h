#pragma once

#include <memory>

#include "bench/collectives/backend.h"

namespace shakedown {

/// Collectives between worker processes through a mapped file in the current folder. Like NCCL, it queues
/// operations, runs them later, and writes a log.
///
/// FAULT="KIND UUID [COLLECTIVE [PXN_DISABLE]]" makes the worker of one GPU misbehave:
///   hang, crash, stop, error   as it is about to queue an operation; a crash leaves the device busy once
///   stall                      before the communicator exists
///   flip, swap, drop           one bit, two blocks, or the last element of its output
///   late                       one bit, but only when operations are queued back to back
///   slow                       each operation takes 400 ms, where with this fault set all others take 100
std::unique_ptr<CollectiveBackend> make_cpu_backend(const Job& job);

}  // namespace shakedown
