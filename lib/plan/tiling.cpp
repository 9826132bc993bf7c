#include "lib/plan/tiling.h"

#include <algorithm>

#include "lib/core/error.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

HostGroup strided_group(int first, int stride, int nodes) {
  HostGroup group;
  for (int member = 0; member < nodes; ++member) group.push_back(first + member * stride);
  return group;
}

}  // namespace

std::vector<int> parse_counts(const std::string& text) {
  std::vector<int> counts;
  for (const std::string& item : split(text, ", ")) {
    add_once(counts, lower(item) == "all" ? all_available : parse_integer(item, 1, 100'000));
  }
  if (counts.empty()) throw Error("the list is empty");
  return counts;
}

std::set<int, std::greater<>> resolve_counts(const std::vector<int>& wanted, std::vector<int> usual,
                                             int available) {
  std::erase_if(usual, [&](int count) { return count > available; });
  usual.push_back(available);
  std::set<int, std::greater<>> counts;
  for (const int count : wanted.empty() ? usual : wanted) {
    counts.insert(count == all_available ? available : count);
  }
  return counts;
}

std::vector<Round> tile_hosts(int hosts, int nodes) {
  const int groups = hosts / nodes;
  const int left_over = hosts % nodes;
  Round neighbours;
  Round distant;
  for (int group = 0; group < groups; ++group) {
    neighbours.push_back(strided_group(group * nodes, 1, nodes));
    // The first round leaves out the last hosts, so this one leaves out the first.
    distant.push_back(strided_group(left_over + group, groups, nodes));
  }
  if (nodes == 1 || nodes == hosts) return {neighbours};
  return {neighbours, distant};
}

std::vector<Round> tile_domains(const std::vector<HostGroup>& domains, int nodes) {
  // Of places in `order`, made into hosts.
  const auto add = [](Round& round, const Round& places, const HostGroup& order) {
    for (HostGroup group : places) {
      for (int& host : group) host = order[static_cast<std::size_t>(host)];
      std::ranges::sort(group);
      round.push_back(group);
    }
  };
  HostGroup together;
  for (const HostGroup& domain : domains) together.insert(together.end(), domain.begin(), domain.end());
  const int hosts = static_cast<int>(together.size());
  if (domains.size() == 1 || domains.size() == together.size() || nodes == 1 || nodes == hosts)
    return tile_hosts(hosts, nodes);
  std::vector<Round> rounds;
  for (const HostGroup& domain : domains) {
    if (std::ssize(domain) < nodes) continue;
    const std::vector<Round> own = tile_hosts(static_cast<int>(domain.size()), nodes);
    rounds.resize(std::max(rounds.size(), own.size()));
    for (std::size_t round = 0; round < own.size(); ++round) add(rounds[round], own[round], domain);
  }
  // With the domains in a row, hosts far apart are in different ones. Backwards, the round takes in those
  // left out.
  const Round distant = tile_hosts(hosts, nodes).back();
  add(rounds.emplace_back(), distant, together);
  std::ranges::reverse(together);
  if (hosts % nodes != 0) add(rounds.emplace_back(), distant, together);
  return rounds;
}

std::vector<Round> all_pairs(int hosts) {
  // The circle method: one seat stays and the others turn. With an odd count the fixed seat is empty.
  const int turning = hosts % 2 == 0 ? hosts - 1 : hosts;
  std::vector<Round> rounds;
  for (int turn = 0; turn < turning && hosts > 1; ++turn) {
    Round& round = rounds.emplace_back();
    if (turning < hosts) round.push_back({turn, turning});
    for (int step = 1; step <= turning / 2; ++step) {
      const int ahead = (turn + step) % turning;
      const int behind = (turn - step + turning) % turning;
      round.push_back({std::min(ahead, behind), std::max(ahead, behind)});
    }
  }
  return rounds;
}

}  // namespace shakedown
