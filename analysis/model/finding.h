#pragma once

#include "lib/model/action.h"
#include "lib/plan/blame.h"

namespace shakedown {

/// Causes come before what they may have caused, and findings are listed so down to the suspects.
// clang-format off
enum class FindingKind {
  known_error, transport_downgrade, miswired, missing_link, degraded_link, target_unreachable,
  suspect_host, suspect_switch, suspect_cable, suspect_link, suspect_rail, suspect_gpu,
  environment_differs, launch_warning, nvls_off, busbw_above_rails, best_concurrency, fastest_batch,
  port_not_a_rail, improvement, regression, not_compared, bandwidth_collapse, low_share, marginal,
  inconsistent_input, port_errors, oversubscribed, rail_imbalance, outlier, drift, flaky, too_noisy, incident,
  cannot_locate,
};
inline constexpr std::array finding_names{
  "known_error", "transport_downgrade", "miswired", "missing_link", "degraded_link", "target_unreachable",
  "suspect_host", "suspect_switch", "suspect_cable", "suspect_link", "suspect_rail", "suspect_gpu",
  "environment_differs", "launch_warning", "nvls_off", "busbw_above_rails", "best_concurrency", "fastest_batch",
  "port_not_a_rail", "improvement", "regression", "not_compared", "bandwidth_collapse", "low_share", "marginal",
  "inconsistent_input", "port_errors", "oversubscribed", "rail_imbalance", "outlier", "drift", "flaky",
  "too_noisy", "incident", "cannot_locate",
};
// clang-format on
static_assert(finding_names.size() == static_cast<std::size_t>(FindingKind::cannot_locate) + 1);

inline std::string name_of(FindingKind kind) { return name_in(finding_names, kind); }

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

struct Finding {
  FindingKind kind = FindingKind::known_error;
  Message subject;
  Message message;
  /// For suspects.
  std::optional<Confidence> confidence;
  /// The hosts it concerns: one set for a fault in a host, and one for each side of a fault between hosts.
  std::vector<Strings> sides;
  /// The port of a `suspect_rail` in one host.
  std::string port;
  /// Where it is not the usual one for its kind.
  std::optional<Action> action;
  /// Set if it shows a fault in results that no limit judged: the hosts that cannot pass because of it. Empty
  /// for results that name none.
  std::optional<Strings> blocks_pass;
  /// What a suspect costs, where that was estimated.
  Loss loss;
  std::optional<CablingTask> task;
  std::vector<Mark> marks;

  [[nodiscard]] bool is_suspect() const {
    return kind >= FindingKind::suspect_host && kind <= FindingKind::suspect_gpu;
  }
  [[nodiscard]] bool is_of_the_cabling() const {
    return kind >= FindingKind::miswired && kind <= FindingKind::degraded_link;
  }
  [[nodiscard]] Message label() const { return Message::stored(name_of(kind)); }
  [[nodiscard]] Message text() const { return tr("{}: {}: {}", label(), subject, message); }
};

/// If no limit judged the evidence, it withholds a pass from the hosts of all its sides.
inline Finding suspicion(FindingKind kind, const Message& subject, const Message& message,
                         Confidence confidence, const std::vector<Strings>& sides, bool unjudged) {
  Strings hosts;
  for (const Strings& side : sides) hosts.insert(hosts.end(), side.begin(), side.end());
  Finding finding{kind, subject, message, confidence, sides};
  if (unjudged) finding.blocks_pass = hosts;
  return finding;
}

}  // namespace shakedown
