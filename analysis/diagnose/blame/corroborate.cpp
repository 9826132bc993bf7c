#include "analysis/diagnose/blame/corroborate.h"

namespace shakedown {
namespace {

constexpr double small_loss = 0.12;

/// All that a set casts suspicion on.
struct Suspicions {
  std::set<std::string> hosts;
  bool fabric = false;
};

Suspicions shown_by(const PairSet& set, const Blame& blame) {
  Suspicions shown{.fabric = blame.fabric_in_doubt || !blame.fabric.empty()};
  for (const HostBlame& host : blame.hosts) shown.hosts.insert(set.host(host.host));
  for (const int host : blame.doubtful) shown.hosts.insert(set.host(host));
  for (const GroupBlame& group : blame.groups)
    for (const int host : group.hosts) shown.hosts.insert(set.host(host));
  return shown;
}

/// A set with far fewer pairs could not have shown the loss.
bool may_vote_on(const PairSet& voter, const PairSet& set) {
  return voter.shape == set.shape && !voter.narrowing && 2 * voter.pairs.size() >= set.pairs.size();
}

}  // namespace

bool needs_corroboration(const std::vector<PairSet>& sets, const PairSet& set) {
  return std::ranges::count_if(sets, [&](const PairSet& voter) { return may_vote_on(voter, set); }) > 1;
}

void drop_uncorroborated(const std::vector<PairSet>& sets, std::vector<Blame>& blames) {
  std::vector<Suspicions> shown;
  shown.reserve(sets.size());
  for (std::size_t index = 0; index < sets.size(); ++index)
    shown.push_back(shown_by(sets[index], blames[index]));
  for (std::size_t index = 0; index < sets.size(); ++index) {
    const PairSet& set = sets[index];
    // With no host, it is about the fabric.
    const auto is_outvoted = [&](double loss, const std::string& host) {
      int votes = 0;
      for (std::size_t other = 0; other < sets.size() && loss < small_loss; ++other) {
        const PairSet& voter = sets[other];
        if (!may_vote_on(voter, set) || (!host.empty() && !voter.numbers.contains(host))) continue;
        votes += (host.empty() ? shown[other].fabric : shown[other].hosts.contains(host)) ? 1 : -1;
      }
      return loss < small_loss && votes <= 0;
    };
    Blame& blame = blames[index];
    std::erase_if(blame.hosts,
                  [&](const HostBlame& host) { return is_outvoted(host.loss.share, set.host(host.host)); });
    std::erase_if(blame.groups, [&](const GroupBlame& group) {
      return !group.hosts.empty() &&
             is_outvoted(1 - group.value / blame.peers.typical, set.host(group.hosts[0]));
    });
    std::erase_if(blame.fabric, [&](const FabricBlame& part) {
      return part.kind != PartKind::spine && is_outvoted(part.loss.share, "");
    });
  }
}

}  // namespace shakedown
