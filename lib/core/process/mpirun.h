#pragma once

#include "lib/core/process/process.h"

namespace shakedown {

/// Names the interface that MPI's own messages take: "auto" for TCP beside the rails, or "any" to leave MPI
/// be.
inline constexpr const char* mpi_interface_variable = "SHAKEDOWN_MPI_INTERFACE";

/// The names of those that the ranks need. Over ssh, Open MPI passes on only its own.
Strings forwarded_variables(const Environment& environment);

/// Open MPI's launcher or MPICH's, which share few flags.
class Mpirun {
 public:
  /// Asks `program` what it is.
  explicit Mpirun(std::string program = "mpirun");
  /// For one that is elsewhere, and cannot be asked.
  Mpirun(std::string program, bool is_mpich) : program_(std::move(program)), mpich_(is_mpich) {}

  [[nodiscard]] bool is_mpich() const { return mpich_; }
  /// The words before the program, for so many ranks on each of `nodes`. With no `hosts`, the resource
  /// manager supplies them. The ranks get those of `environment` that steer NCCL and its transports.
  [[nodiscard]] Strings command(int nodes, int ranks_per_node, const Strings& hosts,
                                const Environment& environment) const;

 private:
  std::string program_;
  bool mpich_;
};

}  // namespace shakedown
