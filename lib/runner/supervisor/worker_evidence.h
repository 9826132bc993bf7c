#pragma once

#include <cstdint>

#include "lib/core/files/file.h"
#include "lib/model/transport.h"
#include "lib/plan/plan.h"

namespace shakedown {

/// A loopback port for one worker's NCCL RAS service. NCCL's default port is shared by every job on the host,
/// so a query there could reach someone else's. This one stays bound, and so ours, while the object lives.
class RasPort {
 public:
  RasPort();

  /// For NCCL_RAS_ADDR.
  [[nodiscard]] std::string address() const { return fmt::format("127.0.0.1:{}", number_); }

  /// What RAS says about every rank, or as much as arrives in time. Throws if nothing listens, as when the
  /// worker has not yet made a communicator.
  [[nodiscard]] std::string ask_status(double within_s) const;

 private:
  Descriptor holder_;
  std::uint16_t number_ = 0;
};

/// The files that one worker leaves, and what is distilled from them. All of it happens between jobs and in
/// the supervisor, so none of it is timed.
class WorkerEvidence {
 public:
  /// The files are named `folder`/`name`.*. Where the folder cannot be made, a temporary one is used.
  WorkerEvidence(const Path& folder, const std::string& name);

  /// Turns on NCCL's log, dumps and RAS, and keeps a copy of the variables that matter.
  void prepare(Environment& environment) const;

  /// Adds the transport and the job's part of the log to `details`. `trial` names the dumps, which NCCL would
  /// overwrite with the next communicator's.
  void collect(Json& details, const std::string& trial, bool communicator_ended);

  /// Asks RAS and keeps its answer. Returns a line for the user.
  [[nodiscard]] std::string inquire(double within_s) const;

  [[nodiscard]] const Path& stem() const { return stem_; }

 private:
  [[nodiscard]] Path file(std::string_view ending) const { return stem_.string() + std::string(ending); }
  void read_new_lines();

  Path stem_;
  RasPort ras_;
  NcclLogReader reader_;
  std::uint64_t log_bytes_read_ = 0;
};

}  // namespace shakedown
