#pragma once

#include <cstdint>
#include <memory>

#include "bench/collectives/backend.h"

namespace shakedown {

/// The six collectives by MPI on host memory. It must run in a supervisor, where MPI is initialised.
/// MPI counts are ints, so an operation on more than `max_count` elements is split into several calls.
std::unique_ptr<CollectiveBackend> make_mpi_backend(std::uint64_t max_count = std::uint64_t{1} << 30U);

}  // namespace shakedown
