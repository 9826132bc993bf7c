#pragma once

#include <optional>

#include "lib/cluster/absence.h"
#include "lib/core/files/file.h"
#include "lib/core/text.h"

// What accept was asked for, whom it expected and how far it got. It is written before each stage begins, so
// a run that is killed still shows what it lacks.

namespace shakedown {

/// In the folder of the results.
inline constexpr const char* record_name = "accept.json";

/// What is to be measured. It holds for every later call on the same folder.
struct AcceptOptions {
  std::string preset = "full";
  std::string profile;
  int gpus = 0;
  std::string node_flags, rdma_flags, nccl_flags, storage_flags;
  /// For storage_check; empty for none.
  std::string directory;
  /// 0 for no soak.
  double soak_s = 0;
  std::string workload;
  std::string rails;
  /// The folder was begun with DCGM and the stress in the stage node_check. It follows from the stages, and
  /// is not stored.
  bool node_check_is_whole = false;
};

struct ExpectedHost {
  /// What the launcher knows it by.
  std::string address;
  /// What it calls itself, and so what the results call it. Until it has answered, its address.
  std::string name;
};

struct StageRecord {
  std::string name;
  /// False once it is known to have nothing to do, as a search after a matrix that passed.
  bool needed = true;
  /// The addresses of the hosts of each launch.
  std::vector<Strings> launches;
  /// Why its last launch left no results.
  std::string complaint;
};

/// The first pass over a cluster, or a retest.
struct AttemptRecord {
  std::vector<StageRecord> stages;
  /// By their addresses.
  std::vector<Absence> absences;
};

struct AcceptRecord {
  static constexpr int latest_format = 1;

  int shakedown_accept_format = latest_format;
  std::string cluster;
  AcceptOptions options;
  std::vector<ExpectedHost> hosts;
  /// The names of those that the verdict leaves out.
  Strings without;
  std::vector<AttemptRecord> attempts;
  /// The cases that a faulty host spoilt have been repeated without it, or there were none.
  bool repeated = false;

  /// These two return what they are given if no host has it.
  [[nodiscard]] std::string name_at(const std::string& address) const;
  [[nodiscard]] std::string address_of(const std::string& name) const;
};
SHAKEDOWN_DECLARE_JSON(AcceptRecord);

/// Nothing if the text is no record. Throws if it is a broken one, or a later release's.
std::optional<AcceptRecord> parse_record(std::string_view text);

/// Where an attempt's results lie, given those of the first.
Path results_of_attempt(const Path& results, std::size_t attempt);

/// Whether two names are one host's, with and without its domain.
bool is_same_host(const std::string& first, const std::string& second);

}  // namespace shakedown
