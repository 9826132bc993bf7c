#include "analysis/import/soak/record.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

/// The share of the usual rate below which a reading is a dip: 70%, or less where the readings scatter.
double dip_share(const std::vector<Moment>& rates) {
  // Steps from one to the next, so that a lasting fall is not taken for noise.
  std::vector<double> steps;
  for (std::size_t index = 1; index < rates.size(); ++index)
    steps.push_back(std::abs(rates[index].sample->value - rates[index - 1].sample->value));
  return std::fmin(0.7, 1 - 5 * median(steps) / usual_of(rates));
}

void add_falls(std::vector<Dip>& dips, const Test& test, const std::vector<Moment>& rates) {
  if (is_too_noisy(rates)) return;
  const double usual = usual_of(rates);
  const auto is_low = [bound = usual * dip_share(rates)](const Moment& moment) {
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
    const double lowest = std::ranges::min_element(first, end, {}, [](const Moment& moment) {
                            return moment.sample->value;
                          })->sample->value;
    const double end_s = std::prev(end)->elapsed_s + soak_hold_s;
    dips.push_back({*first, end_s,
                    tr("{} fell to {:.2g}% of its usual {} {}, for at least {}", test, 100 * lowest / usual,
                       format_figure(usual), test->unit, format_duration(end_s - first->elapsed_s))});
    first = std::find_if(end, rates.end(), is_low);
  }
}

/// Dips by their group, so that each is compared with few others.
using ByGroup = std::map<const std::vector<int>*, std::vector<Dip*>>;

bool coincide(const Dip& one, const Dip& other) {
  return one.first.elapsed_s <= other.end_s + soak_hold_s && other.first.elapsed_s <= one.end_s + soak_hold_s;
}

/// A stall that no dip explains counts for the ranks that waited for their partners, or else for all.
void add_stalls(std::map<int, std::vector<Dip>>& dips, const RankMoments& stalls, const ByGroup& falls) {
  std::map<const std::vector<int>*, std::vector<Dip>> by_group;
  for (const auto& [rank, moments] : stalls) {
    for (const Moment& stall : moments) {
      by_group[stall.ranks].push_back(
          {stall, stall.elapsed_s + stall.sample->value,
           tr("the traffic stood still for {}", format_duration(stall.sample->value)), true});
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

}  // namespace

double usual_of(const std::vector<Moment>& rates) {
  std::vector<double> values;
  for (const Moment& moment : rates) values.push_back(moment.sample->value > 0 ? moment.sample->value : 0);
  std::ranges::sort(values);
  return values.at(values.size() * 3 / 4);
}

bool is_too_noisy(const std::vector<Moment>& rates) { return !(dip_share(rates) > 0.2); }

std::map<int, std::vector<Dip>> find_dips(const SoakRecord& record, const Tests& rates,
                                          const Cluster& cluster) {
  std::map<int, std::vector<Dip>> dips;
  std::map<int, std::vector<Dip>> of_the_fabric;
  for (const Test& test : rates) {
    for (const auto& [rank, moments] : record.at(test.name()))
      add_falls((test.name() == soak_series::fabric ? of_the_fabric : dips)[rank], test, moments);
  }
  ByGroup by_group;
  for (auto& [rank, own] : of_the_fabric)
    for (Dip& dip : own) by_group[dip.first.ranks].push_back(&dip);
  for (auto& [rank, own] : of_the_fabric) {
    for (Dip& dip : own) {
      dip.shared = std::ranges::any_of(by_group[dip.first.ranks], [&](const Dip* other) {
        return &cluster.host_of(other->first.rank()) != &cluster.host_of(dip.first.rank()) &&
               coincide(dip, *other);
      });
      dips[rank].push_back(dip);
    }
  }
  add_stalls(dips, record.at(soak_series::stall), by_group);
  return dips;
}

}  // namespace shakedown
