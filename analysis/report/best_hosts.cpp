#include <cmath>

#include "analysis/report/sections.h"
#include "lib/core/error.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

struct Candidate {
  std::string name;
  /// Its worst figure over the fleet's median. A job runs at the pace of its slowest part.
  double speed = 0;
};
using Candidates = std::vector<Candidate>;

/// The fastest first.
Candidates rank_accepted_hosts(const Report& report) {
  FleetFigures figures = figures_by_host(report);
  // Latencies scatter too much to rank by, and shared storage is no host's own.
  std::erase_if(figures, [](const CaseFigures& one) {
    const Test& test = one.key.test;
    return !one.is_main || !test.is_a_speed() || test.less_is_better() || test->program == "storage_check";
  });
  for (CaseFigures& one : figures) {
    std::vector<double> bests;
    for (const std::vector<PartFigure>& parts : one.parts) {
      for (const PartFigure& part : parts)
        if (part.best > 0) bests.push_back(part.best);
    }
    one.median = median(bests);
  }
  Candidates ranked;
  for (const HostVerdict& host : report.hosts) {
    if (host.status != Verdict::pass) continue;
    double speed = unknown;
    for (const CaseFigures& one : figures) {
      for (const PartFigure& part : one.parts[report.host_index.id_of(host.name)])
        speed = std::fmin(speed, part.best / one.median);
    }
    ranked.push_back({host.name, std::fmax(speed, 0)});
  }
  std::ranges::stable_sort(ranked, std::greater(), &Candidate::speed);
  return ranked;
}

/// Keeps those that are about as fast as the usual host, and as many of the others as are needed.
void drop_slow_hosts(Candidates& ranked, std::size_t count) {
  constexpr double as_fast = 0.975;
  const double least = std::min(as_fast * ranked[ranked.size() / 2].speed, ranked[count - 1].speed);
  std::erase_if(ranked, [&](const Candidate& host) { return host.speed < least; });
}

struct Neighbours {
  int pod = nowhere;
  /// The fastest first.
  Candidates hosts;
};

/// By leaf, or with no topology by rack. A host that neither places stands alone.
std::vector<Neighbours> neighbours_among(const Report& report, const Candidates& ranked) {
  const Topology& topology = report.inputs->wiring.best();
  std::map<std::tuple<int, std::string, std::string>, std::size_t> places;
  std::vector<Neighbours> sets;
  for (const Candidate& host : ranked) {
    const int leaf = topology.rack_of(host.name);
    const std::string rack = leaf == nowhere ? rack_of(report, host.name) : "";
    const auto [place, added] =
        places.try_emplace({leaf, rack, leaf == nowhere && rack.empty() ? host.name : ""}, sets.size());
    if (added) sets.push_back({leaf == nowhere ? nowhere : topology.rack(leaf).pod});
    sets[place->second].hosts.push_back(host);
  }
  return sets;
}

}  // namespace

Strings best_hosts(const Report& report, std::size_t count) {
  Candidates ranked = rank_accepted_hosts(report);
  if (ranked.size() < count) {
    throw Error("--best asks for {}, and {} accepted", counted(count, "host"),
                ranked.size() == 1 ? "1 is" : fmt::format("{} are", ranked.size()));
  }
  drop_slow_hosts(ranked, count);
  std::vector<Neighbours> sets = neighbours_among(report, ranked);
  std::map<int, std::size_t> pod_sizes;
  for (const Neighbours& set : sets) pod_sizes[set.pod] += set.hosts.size();

  Strings chosen;
  std::set<int> pods;
  while (chosen.size() < count) {
    // The set that gives the most of what is still needed; of equals, one in the same pod, and then the
    // fastest.
    const std::size_t needed = count - chosen.size();
    const auto best = std::ranges::max_element(sets, {}, [&](const Neighbours& set) {
      const std::size_t taken = std::min(needed, set.hosts.size());
      return std::tuple(taken, pods.contains(set.pod), std::min(needed, pod_sizes[set.pod]),
                        set.hosts[taken - 1].speed);
    });
    for (const Candidate& host : std::span(best->hosts).first(std::min(needed, best->hosts.size())))
      chosen.push_back(host.name);
    pods.insert(best->pod);
    sets.erase(best);
  }
  return chosen;
}

}  // namespace shakedown
