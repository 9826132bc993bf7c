#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "lib/core/files/file.h"
#include "lib/results/manifest.h"
#include "lib/results/trial.h"

namespace shakedown {

/// All that a results file records, with the ranks of each trial combined.
struct RecordedRun {
  Manifest manifest;
  /// Absent if the file is packed, and has no room for further rows.
  std::optional<Layout> layout;
  std::map<TrialKey, Trial> trials;
  /// Supervisors that stopped answering outside any trial of theirs.
  std::vector<RankFailure> lost;
  /// Bad checksums and overflows. Any of these rules out a pass.
  Messages damage;
  std::vector<Extent> used;
  std::uint32_t last_attempt = 0;
  /// The last attempt reached its end.
  bool ended = false;

  /// Every attempt of one group at one round of a case, earliest first.
  [[nodiscard]] std::vector<const Trial*> attempts(std::size_t case_index, std::size_t round,
                                                   std::size_t group) const;
};

/// Indices of hosts. The default is all.
struct HostRange {
  std::uint32_t first = 0;
  std::uint32_t end = std::numeric_limits<std::uint32_t>::max();

  [[nodiscard]] bool is_all() const { return first == 0 && end == HostRange{}.end; }
  [[nodiscard]] bool holds(int host) const {
    return std::cmp_greater_equal(host, first) && std::cmp_less(host, end);
  }
};

/// A results file that is read some hosts at a time. Errors call it `name`, if that is given.
class RecordedRunFile {
 public:
  /// Reads the manifest, and which ranks were lost.
  RecordedRunFile(const Path& path, const std::string& name);
  ~RecordedRunFile();

  /// Adds all else that the ranks of these hosts recorded.
  void read(HostRange hosts);
  RecordedRun& recorded() { return recorded_; }

 private:
  class Reader;
  std::string name_;
  RecordedRun recorded_;
  std::unique_ptr<Reader> reader_;
};

/// Reads one rank at a time, so memory grows with the groups and not with the ranks. Safe during a run.
RecordedRun read_recorded_run(const Path& path, const std::string& name = "");

}  // namespace shakedown
