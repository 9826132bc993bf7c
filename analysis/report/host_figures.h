#pragma once

#include "analysis/model/report.h"

// The results by host, for the table of hosts, the plots against the limits, --show and --best.

namespace shakedown {

/// What one GPU or port gave in a case, or else the host as a whole.
struct PartFigure {
  CompactShared<std::string> part;
  /// Of all its runs, less those that another part's fault spoilt or slowed.
  GroupRef worst;
  /// With its best partner, which is the nearest to its own speed.
  double best = unknown;
  /// It has no run with healthy partners only.
  bool with_a_faulty_partner = false;
};

struct CaseFigures {
  /// For all rails.
  CaseKey key;
  /// "ib_write_lat across the spine".
  Message name;
  /// It is of the variant that the limits are for.
  bool is_main = false;
  /// That of one of its results; null if none has one.
  const Limit* limit = nullptr;
  /// By host.
  std::vector<std::vector<PartFigure>> parts;
  /// Of all parts' worst figures.
  double median = unknown;

  /// That of the host's worst part; null if it has no result.
  [[nodiscard]] const PartFigure* worst_of(HostId host) const;
};

/// In the order of the results.
using FleetFigures = std::vector<CaseFigures>;
FleetFigures figures_by_host(const Report& report);

/// Whether a group's outcome is the doing of a fault that does not hold this one of its hosts.
bool is_spoilt_for(const Report& report, const Group& group, const std::string& host);

/// The `count` accepted hosts that suit one job best: none that is slower than need be, and under the fewest
/// leaves. Throws if fewer are accepted.
Strings best_hosts(const Report& report, std::size_t count);

}  // namespace shakedown
