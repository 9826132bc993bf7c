#include "lib/results/manifest.h"

#include "lib/core/error.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Manifest, program, version, command, started_unix_time, environment, profile, cluster,
                      plan, metrics, topology)

namespace {

void require(bool holds, std::string_view what) {
  if (!holds) throw Error("the manifest is inconsistent: {}", what);
}

template <typename Range>
bool inside(int index, const Range& range) {
  return index >= 0 && static_cast<std::size_t>(index) < range.size();
}

void validate_cluster(const Cluster& cluster) {
  require(!cluster.hosts.empty() && !cluster.ranks.empty(), "no hosts");
  for (const Rank& rank : cluster.ranks) {
    require(inside(rank.host, cluster.hosts), "a rank has no host");
    require(rank.gpu == -1 || inside(rank.gpu, cluster.host(rank.host).gpus), "a rank has no GPU");
  }
  for (const Host& host : cluster.hosts) {
    require(host.ranks.size() == cluster.hosts[0].ranks.size(), "uneven hosts");
    for (const int rank : host.ranks) require(inside(rank, cluster.ranks), "a host has an unknown rank");
  }
}

void validate_tiling(const Tiling& tiling, const Cluster& cluster) {
  for (const int slot : tiling.slots) require(inside(slot, cluster.hosts[0].ranks), "unknown slot");
  require(tiling.members >= 0 && tiling.stride > 0, "groups of no size");
  const std::int64_t span = std::int64_t{tiling.members} * tiling.stride;
  for (const Round& round : tiling.rounds) {
    for (const HostGroup& group : round) {
      for (const int host : group) require(inside(host, cluster.hosts), "unknown host");
      require(span == 0 || (group.size() == round[0].size() &&
                            std::ssize(group) * std::ssize(tiling.slots) % span == 0),
              "uneven groups");
    }
  }
}

}  // namespace

void validate(const Manifest& manifest) {
  const Cluster& cluster = manifest.cluster;
  validate_cluster(cluster);
  for (const Tiling& tiling : manifest.plan.tilings) validate_tiling(tiling, cluster);
  for (const Rail& rail : manifest.plan.rails) {
    require(rail.ports.size() == cluster.hosts.size(), "a rail misses hosts");
  }
  for (const Case& planned : manifest.plan.cases) {
    if (!planned.skip_reason.empty()) continue;
    require(planned.tiling < manifest.plan.tilings.size(), "a case has no tiling");
    require(
        planned.runs > 0 &&
            manifest.plan.tilings[planned.tiling].rounds.size() % static_cast<std::size_t>(planned.runs) == 0,
        "uneven runs");
    require(planned.points > 0 && !planned.series.empty(), "a case measures nothing");
    require(
        inside(planned.nodes - 1, cluster.hosts) && inside(planned.gpus_per_node - 1, cluster.hosts[0].ranks),
        "a case is larger than the cluster");
  }
}

std::vector<int> ranks_of(const Cluster& cluster, const HostGroup& hosts, const std::vector<int>& slots) {
  std::vector<int> ranks;
  for (const int host : hosts) {
    for (const int slot : slots) ranks.push_back(cluster.host(host).ranks.at(static_cast<std::size_t>(slot)));
  }
  return ranks;
}

std::vector<int> ranks_of(const Cluster& cluster, const Tiling& tiling, const Round& round,
                          std::size_t group) {
  const std::size_t parts = tiling.parts_in(round);
  const HostGroup& hosts = round.at(group / parts);
  if (tiling.members == 0) return ranks_of(cluster, hosts, tiling.slots);
  std::vector<int> ranks;
  for (int member = 0; member < tiling.members; ++member) {
    const auto place = static_cast<std::size_t>(
        place_dealt(static_cast<int>(group % parts), member, tiling.members, tiling.stride));
    const auto slot = static_cast<std::size_t>(tiling.slots[place % tiling.slots.size()]);
    ranks.push_back(cluster.host(hosts.at(place / tiling.slots.size())).ranks.at(slot));
  }
  return ranks;
}

}  // namespace shakedown
