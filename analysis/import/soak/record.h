#pragma once

#include "analysis/import/results/outcomes.h"
#include "lib/plan/soak_case.h"

namespace shakedown {

/// A reading of a soak, placed in time.
struct Moment {
  const Sample* sample = nullptr;
  /// The ranks of its group.
  const std::vector<int>* ranks = nullptr;
  /// When it began: since the soak did, less the pauses between rounds; and by its host's clock.
  double elapsed_s = 0;
  double unix_time = 0;

  [[nodiscard]] int rank() const { return static_cast<int>(sample->rank); }
  /// The rank that it names; its own if none.
  [[nodiscard]] int peer() const {
    return sample->peer >= 0 && sample->peer < std::ssize(*ranks) ? ranks->begin()[sample->peer] : rank();
  }
  /// "in minute 3 of the soak, at 2026-03-01 14:05:10 UTC".
  [[nodiscard]] Message when() const {
    return tr("in minute {} of the soak, at {}", static_cast<long>(elapsed_s / 60) + 1,
              format_date(unix_time, true));
  }
};

/// By rank, in the order of time.
using RankMoments = std::map<int, std::vector<Moment>>;
/// By series.
using SoakRecord = std::map<std::string, RankMoments>;

struct Dip {
  /// Whose fault it may be: its rank's, also other hosts' that had it too, or the network's between two
  /// hosts.
  enum class Blame { own, shared, path };

  Moment first;
  double end_s = 0;
  Message what;
  Blame blame = Blame::own;
};

/// What a rank's rate is when nothing slows it: the best that it kept up for longer than one good turn lasts.
double usual_of(const std::vector<Moment>& rates);
/// Whether they scatter so that no dip could be told.
bool is_too_noisy(const std::vector<Moment>& rates);

/// By rank. `rates` are the record's series of that kind.
std::map<int, std::vector<Dip>> find_dips(const SoakRecord& record, const Tests& rates,
                                          const Cluster& cluster);

/// Adds a measurement for each metric, with a group for each rank, and a finding for each event. It reads
/// every attempt, since what an interrupted round saw still happened.
void import_soak(const RecordedRun& recorded, std::uint32_t case_index, const std::vector<Outcome>& outcomes,
                 Run& run);

}  // namespace shakedown
