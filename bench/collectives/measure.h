#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bench/collectives/backend.h"

namespace shakedown {

/// The parameters of a case of the matrix, as stored in the plan.
struct MeasureSettings {
  std::string type = "float";
  /// As requested, ascending. Each is fitted to the collective.
  std::vector<std::uint64_t> sizes;
  /// Timed operations for each size; 0 to fill `budget_s`, with at least three.
  std::uint32_t iterations = 0;
  double budget_s = 0;
  std::uint32_t warmups = 1;
  bool in_place = false;
  bool graph = false;
  bool register_buffers = false;
};

SHAKEDOWN_DECLARE_JSON(MeasureSettings);

/// The measuring loop. It keeps the communicator from one job to the next until a job says it is the last.
JobHandler collective_handler(std::function<std::unique_ptr<CollectiveBackend>(const Job&)> make_backend);

}  // namespace shakedown
