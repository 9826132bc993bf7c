#pragma once

#include "analysis/model/judgement.h"

// What is wrong with the cables, by the topology alone. Nothing in it says how the fabric was meant to be, so
// each cable is set against its like.

namespace shakedown {

/// A finding of the audit, before it is known whose pass it withholds.
struct Flaw {
  FindingKind kind = FindingKind::degraded_link;
  Message subject;
  Message message;
  Action action = Action::repair;
  /// Otherwise it is only worth a look.
  bool harmful = true;
  /// The hosts whose own it is. With none, it is of the switch, and concerns those below that.
  Strings hosts;
  int at_switch = nowhere;
  std::optional<CablingTask> task;
  /// Of its one host, if it is about one.
  std::string adapter;
};
using Flaws = std::vector<Flaw>;

/// Of a cable that is there. The chore is at the leaf's end.
Flaw flaw_in(const Topology& topology, const Cable& cable, FindingKind kind, const Message& message,
             const Message& task);

/// The commonest, and of those the greatest.
template <typename Value>
std::pair<Value, std::size_t> commonest(const std::map<Value, std::size_t>& counts) {
  std::pair<Value, std::size_t> best{};
  for (const auto& [value, count] : counts)
    if (count >= best.second) best = {value, count};
  return best;
}

/// Those that no cable is in, up to the switch's last.
Strings vacant_ports(const Topology& topology, int at_switch);

/// Links that are narrow, slow, not active or erring.
void find_degraded_links(const Wiring& wiring, Flaws& flaws);
/// Uplinks that a switch's fellows have, and cables between switches that should not be joined.
void find_wrong_trunks(const Wiring& wiring, Flaws& flaws);
/// Adapters on the wrong switch, or on none.
void find_wrong_host_cables(const Wiring& wiring, const std::set<std::string>& measured, Flaws& flaws);
/// Hosts that Slurm has under another leaf than the cables do.
void find_slurm_errors(const Wiring& wiring, Flaws& flaws);

}  // namespace shakedown
