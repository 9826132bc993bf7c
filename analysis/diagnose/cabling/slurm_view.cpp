#include <algorithm>

#include "analysis/diagnose/cabling/audit.h"
#include "lib/core/host_list.h"

namespace shakedown {

void find_slurm_errors(const Wiring& wiring, Flaws& flaws) {
  const Topology& cabled = wiring.cabled;
  const Topology& declared = wiring.declared;
  if (declared.of_blocks) return;
  // By each rack of one view, its hosts' racks in the other. A like name counts for half a host, to break a
  // tie.
  std::map<int, std::map<int, std::size_t>> by_cables;
  std::map<int, std::map<int, std::size_t>> by_slurm;
  const auto name_of = [&](int rack) { return declared.at(declared.rack(rack).leaves[0]).name; };
  std::map<std::pair<int, int>, Strings> hosts;
  for (const auto& [host, place] : declared.hosts) {
    if (place.rack != nowhere && cabled.rack_of(host) != nowhere)
      hosts[{place.rack, cabled.rack_of(host)}].push_back(host);
  }
  for (const auto& [racks, members] : hosts) {
    const bool namesakes = has(cabled.names_of(cabled.rack(racks.second).leaves), name_of(racks.first));
    by_slurm[racks.first][racks.second] = by_cables[racks.second][racks.first] =
        2 * members.size() + (namesakes ? 1 : 0);
  }
  for (auto& [racks, members] : hosts) {
    const auto [said, found] = racks;
    const int should_be = commonest(by_cables[found]).first;
    if (commonest(by_slurm[said]).first == found) continue;
    const Message leaves = join_some(cabled.names_of(cabled.rack(found).leaves), 2);
    const Message mend =
        should_be == said
            ? tr("Give them a switch of their own in Slurm's topology")
            : tr("Slurm has its neighbours under {}. Correct Slurm's topology, or move the cables",
                 name_of(should_be));
    std::ranges::sort(members, natural_less);
    for (const std::string& subject : should_be == said ? Strings{host_list(members)} : members) {
      flaws.push_back(
          {FindingKind::miswired,
           subject,
           tr("Slurm's topology says {}, and the cables lead to {}. {}", name_of(said), leaves, mend),
           Action::configure,
           should_be != said,
           {subject}});
    }
  }
}

}  // namespace shakedown
