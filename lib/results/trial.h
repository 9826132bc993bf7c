#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "lib/cluster/cluster.h"
#include "lib/cluster/ports.h"
#include "lib/core/json.h"
#include "lib/model/metric.h"
#include "lib/model/transport.h"
#include "lib/plan/plan.h"
#include "lib/results/records.h"

namespace shakedown {

/// Of single operations, each figure from the rank on which it is worst. Only small sizes have them.
struct Tail {
  double median_us = unknown;
  double p99_us = unknown;
  double max_us = unknown;
};

/// One point of a case, combined over the ranks of a group.
struct TrialPoint {
  std::uint64_t bytes = 0;
  std::uint64_t wrong = 0;
  double slowest_us = 0;
  double fastest_us = std::numeric_limits<double>::infinity();
  double total_us = 0;
  /// The slowest rank's.
  double spread = unknown;

  Tail tail;
  std::uint32_t first_wrong_rank = 0;
  std::uint32_t ranks = 0;
  std::uint16_t series = 0;
  bool checked = true;
  /// False if any rank's time is not a positive number, or it ran no iteration.
  bool valid = true;
};

/// Where a rank stood when its trial went wrong.
struct RankFailure {
  int rank = 0;
  EventKind kind = EventKind::error;
  std::uint64_t progress = 0;
  std::string step;
  std::string message;
  /// How long its progress had stood still.
  double stalled_s = 0;
};

/// What the ranks of one group recorded about one run of a case. The progress display and `analyze` both
/// build these, so they cannot disagree.
struct Trial {
  std::uint32_t members = 0;
  std::uint32_t completed = 0;
  std::vector<int> ranks;
  std::vector<TrialPoint> points;
  /// In place of `points`, for a case that takes readings.
  std::vector<Sample> readings;
  /// How many readings the ranks that completed say they took.
  std::uint64_t announced = 0;
  /// By rank.
  std::map<int, Notes> notes;
  std::vector<RankFailure> mishaps;
  Transport transport;
  /// By the rank that read its host's counters.
  std::map<int, HostTraffic> traffic;

  void add(const Sample& sample, const Case& planned);
  void add(const Event& event, const Json& details);
  /// `rows` are [point, median, p99, max], of at most `most_points` points.
  void add_tails(const Json& rows, std::size_t most_points);

  [[nodiscard]] std::uint64_t wrong() const;
  [[nodiscard]] bool failed() const {
    return !mishaps.empty() || wrong() > 0 || !noted(&Notes::faults).empty();
  }
  /// The different texts of one kind, over all ranks.
  [[nodiscard]] Strings noted(Notes::Texts Notes::*kind) const;
  /// The values of the readings of one series.
  [[nodiscard]] std::vector<double> values(const Case& planned, std::string_view series) const;
  /// Every rank completed, and recorded each of the case's points.
  [[nodiscard]] bool whole(const Case& planned) const;
};

Message explain_rank_failure(const RankFailure& mishap, const Message& who);

/// Why a failed trial failed: the rank, its host and GPU, and the step. A hang stalls the whole group, so
/// this picks the rank that caused it where the records allow, and says so where they do not.
Message explain_failure(const Trial& trial, const Cluster& cluster);

/// The ranks that are the cause beyond doubt: lost, crashed, frozen, behind the others in a hang, or with a
/// fault of their own, such as a wrong product. None for a wrong value or an error, which a rank can also get
/// from its peer.
std::vector<int> ranks_at_fault(const Trial& trial);

/// Whether it met its deadline while still making progress.
bool ran_out_of_time(const Trial& trial);

}  // namespace shakedown
