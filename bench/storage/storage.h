#pragma once

#include "lib/runner/check.h"

namespace shakedown {

struct StorageCase {
  std::string directory;
  /// These two are for each rank.
  std::uint64_t bytes = 4 * gib;
  int files = 1000;
  /// Of the random reads.
  double duration_s = 5;
  /// Each host has a directory of its own, and reads back its own files.
  bool local = false;
  /// Neither direct I/O nor io_uring.
  bool plain = false;
  /// Of a whole model.
  std::uint64_t checkpoint_bytes = 0;

  /// The hosts of a group work at once, and not in turns.
  bool together = false;
  int ranks_per_host = 1;

  /// The name of a figure in this case.
  [[nodiscard]] std::string series(const std::string& name) const { return together ? name + "_all" : name; }
};
SHAKEDOWN_DECLARE_JSON(StorageCase);

Program storage_program();
void measure_storage(const CheckJob& item);

}  // namespace shakedown
