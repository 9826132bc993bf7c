#include "analysis/diagnose/visible_losses.h"

#include <cmath>

#include "lib/core/statistics.h"

namespace shakedown {
namespace {

bool is_a_rate_to_watch(const Result& result) {
  const Measurement& measurement = *result.measurement;
  return measurement.test.is_a_speed() && !measurement.test.less_is_better() && !measurement.diagnostic &&
         !result.run->rehearsal && measurement.gated_with("pxn_on");
}

}  // namespace

double loss_to_pass_under(double cut, const std::vector<double>& values) {
  // Few figures understate their own scatter, and runs differ by a per cent or more however steady each one
  // is.
  constexpr std::size_t few = 12;
  const auto count = static_cast<double>(values.size());
  const double scatter = std::fmax(robust_deviation(values) / median(values),
                                   values.size() < few ? relative_deviation(values) : 0);
  const double deviation = std::max({0.01, 0.03 / count, scatter * (1 + 8 / count)});
  return 1 - cut * std::exp(-2 * deviation);
}

void VisibleLosses::add(const GroupRef& ref, const std::string& host, double share) {
  if (!is_a_rate_to_watch(*ref.result) || !(share < 1)) return;
  double& least = least_[ref.measurement().key_on_any_rail()].try_emplace(host, share).first->second;
  least = std::min(least, share);
}

void VisibleLosses::add_limits(const Judgement& judgement) {
  std::map<CaseKey, std::vector<GroupRef>> judged;
  for (const Result& result : judgement.results) {
    if (!is_a_rate_to_watch(result)) continue;
    std::vector<GroupRef>& refs = judged[result.measurement->key_on_any_rail()];
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const GroupRef ref{&result, index};
      // A miss in a larger group would not say which host it is.
      if (ref.good() && ref.verdict().judged && ref.verdict().mark > 0 && ref.group().hosts.size() <= 2)
        refs.push_back(ref);
    }
  }
  for (const auto& [key, refs] : judged) {
    if (refs.empty()) continue;
    std::vector<double> margins;
    for (const GroupRef& ref : refs) margins.push_back(ref.verdict().value / ref.verdict().mark);
    const double share = loss_to_pass_under(1 / median(margins), margins);
    for (const GroupRef& ref : refs)
      for (const std::string& host : ref.group().hosts) add(ref, host, share);
  }
}

std::vector<SmallestLoss> VisibleLosses::smallest(const Judgement& judgement) {
  add_limits(judgement);
  std::vector<SmallestLoss> all;
  for (const auto& [key, by_host] : least_) {
    std::vector<double> shares;
    for (const auto& [host, share] : by_host) shares.push_back(share);
    std::ranges::sort(shares);
    // The figure must hold for all but one host in twenty.
    const std::size_t hosts = judgement.host_index.kept_count();
    if (const std::size_t covered = hosts - hosts / 20; covered <= shares.size())
      all.push_back({key, std::ceil(100 * shares[covered - 1]) / 100});
  }
  return all;
}

}  // namespace shakedown
