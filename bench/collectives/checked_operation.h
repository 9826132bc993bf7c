#pragma once

#include "bench/collectives/backend.h"

namespace shakedown {

/// One rank's place in a group, and the group's data.
struct Membership {
  int position = 0;
  int members = 1;
  std::uint64_t seed = 0;
};

/// One collective at one size, with the data that goes in and must come out.
class CheckedOperation : Pinned {
 public:
  CheckedOperation(CollectiveBackend& backend, const CollectiveTraits& traits, DataType type,
                   std::uint64_t requested_bytes, const Membership& own, Buffers buffers,
                   bool in_place = false);

  /// Writes the input, and spoils the output. Waits.
  void prepare() const;
  void spoil_output() const { backend_.write(expected_.output, operation_.receive, true); }
  /// Only with no `shift` does it work on the data that is checked.
  void enqueue(std::uint64_t shift_bytes = 0) const;
  [[nodiscard]] std::uint64_t count_wrong() const {
    return backend_.count_wrong(expected_.output, operation_.receive);
  }

  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  [[nodiscard]] const CollectiveTraits& traits() const { return *operation_.traits; }
  [[nodiscard]] bool in_place() const { return operation_.in_place; }

 private:
  CollectiveBackend& backend_;
  Geometry geometry_;
  Expectation expected_;
  std::vector<Route> routes_;
  Operation operation_;
};

}  // namespace shakedown
