#pragma once

#include <span>

#include "analysis/model/location.h"
#include "lib/model/action.h"
#include "lib/plan/blame.h"

namespace shakedown {

struct Group;
struct GroupVerdict;
struct Measurement;
struct Result;

/// One group of one result.
struct GroupRef {
  const Result* result = nullptr;
  std::size_t index = 0;

  [[nodiscard]] const Group& group() const;
  [[nodiscard]] const GroupVerdict& verdict() const;
  [[nodiscard]] const Measurement& measurement() const;
  [[nodiscard]] bool good() const;
  /// It crashed, hung or was slow, as opposed to not having run or not being readable.
  [[nodiscard]] bool fell_short() const;
  /// A figure of its test, in the unit that its limit was written in.
  [[nodiscard]] std::string quoted(double value) const;
};

/// A group that shows a fault.
struct Evidence : GroupRef {
  /// What its peers gave, if it is behind them.
  double peer_level = unknown;
};

/// Each has a row in finding_kinds.cpp, in this order.
// clang-format off
enum class FindingKind {
  hung_job, known_error, not_measured, transport_downgrade, miswired, missing_link, degraded_link, target_unreachable,
  missing_part,
  suspect_host, suspect_switch, suspect_cable, suspect_link, suspect_rail, suspect_gpu,
  environment_differs, warning, launch_warning, nvls_off, busbw_above_rails, best_concurrency, fastest_batch,
  port_not_a_rail, improvement, regression, not_compared, bandwidth_collapse, low_share, marginal,
  inconsistent_input, port_errors, oversubscribed, rail_imbalance, outlier, drift, flaky, too_noisy, incident,
  cannot_locate,
};
// clang-format on

struct FindingTraits {
  /// Findings are listed in this order. A `fact` was read from a log or the cabling, and a `suspect` is
  /// inferred from speeds.
  enum class Rank { fact, suspect, remark };

  const char* name;
  Rank rank;
  /// Unless the finding has its own.
  Action action;
  /// What a sentence calls it.
  Message title;
  /// When it is given. `analyze --list findings` prints it, and the manual's list is made from that.
  Message meaning;
  /// For a fault that it leads, if its results' causes should not say.
  Message next_step;
  /// What closes such a fault, if no result shows it.
  Message retest;
};

std::span<const FindingTraits> finding_kinds();
const FindingTraits& traits_of(FindingKind kind);
inline std::string name_of(FindingKind kind) { return traits_of(kind).name; }

/// A job for a technician.
struct CablingTask {
  std::string at_switch;
  std::string port;
  Message other_end;
  Message task;
};

/// What to mark in the picture of the fabric: a switch, its uplinks, or its cable to a host.
struct Mark {
  std::string at_switch;
  bool uplinks = false;
  std::string host;

  auto operator<=>(const Mark&) const = default;
};

/// Something that the inputs show. Those that keep hosts from passing are gathered into faults.
struct Finding {
  FindingKind kind = FindingKind::known_error;
  Message subject;
  Message message;
  /// For suspects.
  std::optional<Confidence> confidence;
  Location where;
  /// Where it is not the usual one for its kind. A finding that is part of a fault has the fault's.
  std::optional<Action> action;
  /// The hosts that cannot pass because of it, whatever limits they meet. Empty if it may be about any.
  std::optional<Strings> blocks_pass;
  /// They fail, and are not just INCOMPLETE.
  bool fails = false;
  std::vector<Evidence> evidence;
  /// What a suspect costs, where that was estimated.
  Loss loss;
  /// Where it is not the usual one for its kind.
  Message next_step;
  std::optional<CablingTask> task;
  std::vector<Mark> marks;
  /// For a table, where the message is long.
  Message brief;
  /// It says how the set-up has changed since a baseline.
  bool is_against_a_baseline = false;

  [[nodiscard]] bool is_suspect() const { return traits_of(kind).rank == FindingTraits::Rank::suspect; }
  /// Adds a group to the evidence, and its hosts to those that cannot pass if it `blocks`.
  void add(const Evidence& group, bool blocks);
};

/// Its own, or else the usual one for its kind.
Action action_of(const Finding& finding);

}  // namespace shakedown
