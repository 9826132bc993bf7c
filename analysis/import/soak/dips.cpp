#include <span>

#include "analysis/import/soak/record.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

/// The share of the usual rate below which a reading is a dip: 70%, or less where the readings scatter.
double dip_share(const std::vector<Moment>& rates, double usual) {
  // Steps from one to the next, so that a lasting fall is not taken for noise.
  std::vector<double> steps;
  for (std::size_t index = 1; index < rates.size(); ++index)
    steps.push_back(std::abs(rates[index].sample->value - rates[index - 1].sample->value));
  return std::fmin(0.7, 1 - 5 * median(steps) / usual);
}

/// Readings in a row that are below the mark.
struct Fall {
  const Moment* first = nullptr;
  const Moment* lowest = nullptr;
  double end_s = 0;
};

std::vector<Fall> falls_in(const std::vector<Moment>& rates, double usual) {
  std::vector<Fall> falls;
  const auto is_low = [bound = usual * dip_share(rates, usual)](const Moment& moment) {
    return moment.sample->value < bound;
  };
  for (auto first = std::ranges::find_if(rates, is_low); first != rates.end();) {
    auto end = std::next(first);
    // One good turn lifts all the readings that take it in, and does not end a dip.
    for (auto next = end; next != rates.end(); ++next) {
      const bool close = next->elapsed_s <= std::prev(end)->elapsed_s + 2 * soak_hold_s;
      if (is_low(*next) && (close || next == end)) end = std::next(next);
      if (!is_low(*next) && !close) break;
    }
    const auto lowest =
        std::ranges::min_element(first, end, {}, [](const Moment& moment) { return moment.sample->value; });
    falls.push_back({&*first, &*lowest, std::prev(end)->elapsed_s + soak_hold_s});
    first = std::find_if(end, rates.end(), is_low);
  }
  return falls;
}

void add_falls(std::vector<Dip>& dips, const Test& test, const std::vector<Moment>& rates) {
  if (is_too_noisy(rates)) return;
  const double usual = usual_of(rates);
  for (const auto& [first, lowest, end_s] : falls_in(rates, usual)) {
    dips.push_back({*first, end_s,
                    tr("{} fell to {:.2g}% of its usual {} {}, for at least {}", test,
                       100 * lowest->sample->value / usual, format_figure(usual), test->unit,
                       format_duration(end_s - first->elapsed_s))});
  }
}

/// Dips by their group, so that each is compared with few others.
using ByGroup = std::map<const std::vector<int>*, std::vector<Dip*>>;

bool coincide(const Dip& one, const Dip& other) {
  return one.first.elapsed_s <= other.end_s + soak_hold_s && other.first.elapsed_s <= one.end_s + soak_hold_s;
}

/// The share of its usual rate that a rank lost during a dip.
double loss_during(const Dip& dip, const std::vector<Moment>& rates) {
  const double usual = usual_of(rates);
  double lowest = usual;
  for (const Moment& moment : rates) {
    if (coincide(dip, {moment, moment.elapsed_s})) lowest = std::fmin(lowest, moment.sample->value);
  }
  return 1 - lowest / usual;
}

/// The ranks in the same place of the group's other hosts, if the dip may be theirs as much as its own. With
/// one partner it always may. With several, each that has no fault keeps its rate with the others.
std::vector<int> partners_in(const Dip& dip, const RankMoments& fabric, const Cluster& cluster) {
  const Host& own = cluster.host_of(dip.first.rank());
  const auto slot = std::ranges::find(own.ranks, dip.first.rank()) - own.ranks.begin();
  const double loss = loss_during(dip, fabric.at(dip.first.rank()));
  std::vector<int> partners;
  std::size_t slowed = 0;
  for (const int rank : *dip.first.ranks) {
    const Host& host = cluster.host_of(rank);
    if (&host == &own || slot >= std::ssize(host.ranks) || host.ranks.begin()[slot] != rank) continue;
    partners.push_back(rank);
    if (fabric.contains(rank) && loss_during(dip, fabric.at(rank)) > loss / 2) ++slowed;
  }
  return partners.size() == 1 || 2 * slowed > partners.size() ? partners : std::vector<int>{};
}

/// A slow path counts against the partner that a rank names. Its two ends name each other, and a host that is
/// slow with everyone is named by all and names none.
void add_slow_paths(std::map<int, std::vector<Dip>>& dips, const RankMoments& paths, const Cluster& cluster) {
  for (const auto& [rank, shares] : paths) {
    for (const Fall& fall : falls_in(shares, 1)) {
      // Within one fall the slowest partner can change.
      for (const Moment& moment : std::span(fall.first, &shares.back() + 1)) {
        if (moment.elapsed_s > fall.end_s - soak_hold_s) break;
        if (moment.sample->value > (1 + fall.lowest->sample->value) / 2) continue;
        Dip path{moment, fall.end_s, "", Dip::Blame::path};
        const auto explains = [&](const Dip& own) { return coincide(own, path); };
        // As its own rate falls or recovers, a rank's partners differ by when their turn came.
        const auto is_its_own = [&](const Dip& own) {
          return own.blame != Dip::Blame::path && explains(own);
        };
        if (std::ranges::any_of(dips[moment.peer()], explains) || std::ranges::any_of(dips[rank], is_its_own))
          continue;
        path.what = tr("its traffic with {} ran at {:.2g}% of what that rank reached with another host",
                       cluster.describe_rank(rank), 100 * moment.sample->value);
        dips[moment.peer()].push_back(path);
      }
    }
  }
}

/// A stall that no dip explains counts for the ranks that waited for their partners, or else for all.
void add_stalls(std::map<int, std::vector<Dip>>& dips, const RankMoments& stalls, const ByGroup& falls) {
  std::map<const std::vector<int>*, std::vector<Dip>> by_group;
  for (const auto& [rank, moments] : stalls) {
    for (const Moment& stall : moments) {
      by_group[stall.ranks].push_back(
          {stall, stall.elapsed_s + stall.sample->value,
           tr("the traffic stood still for {}", format_duration(stall.sample->value)), Dip::Blame::shared});
    }
  }
  for (const auto& [group, all] : by_group) {
    for (const Dip& stall : all) {
      const auto explains = [&](const Dip* fall) { return coincide(*fall, stall); };
      const auto is_closer = [&](const Dip& other) {
        return other.first.sample->peer >= 0 && coincide(stall, other);
      };
      if (falls.contains(group) && std::ranges::any_of(falls.at(group), explains)) continue;
      if (is_closer(stall) || std::ranges::none_of(all, is_closer)) dips[stall.first.rank()].push_back(stall);
    }
  }
}

bool has_dip_during(const std::map<int, std::vector<Dip>>& dips, int rank, const Dip& dip) {
  return dips.contains(rank) &&
         std::ranges::any_of(dips.at(rank), [&](const Dip& other) { return coincide(dip, other); });
}

}  // namespace

double usual_of(const std::vector<Moment>& rates) {
  // One good turn lifts the readings of `soak_hold_s`.
  constexpr double kept_up_s = 1.5 * soak_hold_s;
  const auto end_of = [&](std::size_t index) {
    return rates[index].elapsed_s + std::fmax(rates[index].sample->time_us / 1e6, 0);
  };
  std::vector<double> values;
  for (const Moment& moment : rates) values.push_back(moment.sample->value > 0 ? moment.sample->value : 0);
  double best = 0;
  for (std::size_t first = 0; first < rates.size(); ++first) {
    const double start_s = first > 0 ? end_of(first - 1) : 0;
    double level = values[first];
    for (std::size_t last = first; last < rates.size() && level > best; ++last) {
      level = std::min(level, values[last]);
      if (end_of(last) - start_s >= kept_up_s) best = std::max(best, level);
    }
  }
  // A soak that is too short for that still has its upper quartile.
  std::ranges::sort(values);
  return std::max(best, values.at(values.size() * 3 / 4));
}

bool is_too_noisy(const std::vector<Moment>& rates) { return !(dip_share(rates, usual_of(rates)) > 0.2); }

std::map<int, std::vector<Dip>> find_dips(const SoakRecord& record, const Tests& rates,
                                          const Cluster& cluster) {
  std::map<int, std::vector<Dip>> dips;
  std::map<int, std::vector<Dip>> of_the_fabric;
  for (const Test& test : rates) {
    auto& by_rank = test.name() == soak_series::fabric ? of_the_fabric : dips;
    for (const auto& [rank, moments] : record.at(test.name())) add_falls(by_rank[rank], test, moments);
  }
  ByGroup by_group;
  for (auto& [rank, own] : of_the_fabric)
    for (Dip& dip : own) by_group[dip.first.ranks].push_back(&dip);
  for (auto& [rank, own] : of_the_fabric) {
    for (Dip& dip : own) {
      const auto is_of_another_host = [&, &host = cluster.host_of(rank)](const Dip* other) {
        return &cluster.host_of(other->first.rank()) != &host && coincide(dip, *other);
      };
      const std::vector<int> partners = partners_in(dip, record.at(soak_series::fabric), cluster);
      if (!partners.empty() || std::ranges::any_of(by_group[dip.first.ranks], is_of_another_host))
        dip.blame = Dip::Blame::shared;
      dips[rank].push_back(dip);
      for (const int partner : partners) {
        if (has_dip_during(of_the_fabric, partner, dip) || has_dip_during(dips, partner, dip)) continue;
        dips[partner].push_back({dip.first, dip.end_s,
                                 tr("on its partner {}, {}", cluster.describe_rank(rank), dip.what),
                                 dip.blame});
      }
    }
  }
  if (record.contains(soak_series::slowest_path))
    add_slow_paths(dips, record.at(soak_series::slowest_path), cluster);
  add_stalls(dips, record.at(soak_series::stall), by_group);
  return dips;
}

}  // namespace shakedown
