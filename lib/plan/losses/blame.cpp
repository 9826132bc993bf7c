#include "lib/plan/blame.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>
#include <utility>

#include "lib/core/statistics.h"
#include "lib/plan/losses/model.h"
#include "lib/plan/losses/strays.h"

// Decides which of the model's losses are sure enough to be named.

namespace shakedown {
namespace {

/// The chance that noise alone gets some part of one kind named, over the whole fleet and all sets.
constexpr double false_blame = 0.0005;

/// The gain in likelihood that noise gives to the luckiest of so many parts with that chance.
double gain_needed(double parts, std::size_t sets) {
  const double odds = std::log(parts * static_cast<double>(sets) / false_blame);
  return odds - std::log(4 * std::numbers::pi * odds) / 2;
}

class LossSignificance {
 public:
  LossSignificance(const std::vector<PairResult>& results, const LeafMap& layout, std::size_t sets)
      : results_(results),
        sets_(sets),
        usage_(results, layout),
        model_(fit_losses(usage_)),
        fabric_losses_(results.size()) {
    const std::vector<std::size_t> parts = model_.lossy_parts();
    freedom_ =
        std::max(1.0, static_cast<double>(results.size() - std::min(results.size(), parts.size() + 1))) +
        LossModel::prior_results;
    for (std::size_t result = 0; result < results.size(); ++result) {
      if (is_stray(result)) stray_rate_ += 1 / static_cast<double>(results.size() + 50);
    }
    for (const std::size_t part : parts) supports_[part] = support_for(model_, part);
  }

  void name_fabric(Blame& blame) {
    for (const auto& [part, support] : supports_) {
      const Usage::Part& own = usage_.parts[part];
      if (own.kind == PartKind::host) continue;
      if (!is_sure(part, support, support.gain)) {
        blame.fabric_in_doubt = blame.fabric_in_doubt || is_large(part);
        continue;
      }
      FabricBlame& found = blame.fabric.emplace_back(FabricBlame{
          own.kind, own.index, confidence_in(part, support), loss_of(part, support), own.results});
      std::vector<double> values;
      for (const std::size_t result : support.witnesses) values.push_back(results_[result].value);
      found.value = median(values);
      for (const std::size_t rival : support.rivals) found.rivals.push_back(usage_.parts[rival].index);
      for (const std::size_t result : own.results)
        fabric_losses_[result] = std::max(fabric_losses_[result], model_.loss(part));
      blame.fabric_in_doubt = blame.fabric_in_doubt || found.confidence != Confidence::high;
    }
  }

  void name_hosts(Blame& blame) const {
    std::set<int> lossy;
    for (const auto& [part, support] : supports_)
      if (usage_.parts[part].kind == PartKind::host && is_large(part)) lossy.insert(usage_.parts[part].index);
    std::set<int> proven;
    for (std::size_t result = 0; result < results_.size(); ++result) {
      const PairResult& pair = results_[result];
      if (!lossy.contains(pair.first) && !lossy.contains(pair.second) && pair.value > 0 && !is_stray(result))
        proven.insert({pair.first, pair.second});
    }
    for (const auto& [part, support] : supports_) {
      if (usage_.parts[part].kind != PartKind::host || !is_large(part)) continue;
      const HostBlame found = case_against(part, support, proven);
      // What another host could explain as well is no evidence against this one.
      if (found.cleared.size() >= (was_once_fast(part) ? 3 : 2) &&
          is_sure(part, support, support.margin + model_.price(part))) {
        blame.hosts.push_back(found);
      } else {
        blame.doubtful.push_back(found.host);
      }
    }
  }

  /// The results as a sound fabric would have given them. Nothing can be said of one that the fabric ended.
  [[nodiscard]] std::vector<PairResult> levelled() const {
    std::vector<PairResult> all;
    for (std::size_t index = 0; index < results_.size(); ++index) {
      const PairResult& result = results_[index];
      const double loss = fabric_losses_[index];
      const double value =
          loss > 0 && !is_stray(index) && model_.predicted_loss(index) < 2.5 * loss && !has_lossy_host(index)
              ? std::exp(model_.level() - model_.deficit(index) + model_.predicted_loss(index))
              : result.value * std::exp(loss);
      all.push_back({result.first, result.second, value, result.noise});
    }
    return all;
  }

  [[nodiscard]] double deviation() const { return model_.scatter_of(0).deviation; }

  /// At which a host with the usual number of results is found nine times in ten.
  [[nodiscard]] double least_found() const {
    const double hosts = std::max(2.0, usage_.count_of(PartKind::host));
    const double z = std::sqrt(2 * student(gain_needed(hosts, sets_))) + 1.3;
    return -std::expm1(-z * deviation() / std::sqrt(2 * static_cast<double>(results_.size()) / hosts));
  }

  /// What `name_hosts` asks of each host, and room for luck in its own results.
  [[nodiscard]] std::map<int, double> least_named() const {
    const double hosts = usage_.count_of(PartKind::host);
    const auto count = static_cast<double>(results_.size());
    const double z = std::sqrt(2 * student(gain_needed(std::max(2.0, hosts), sets_)));
    std::map<int, double> least;
    for (std::size_t part = 0; part < usage_.parts.size(); ++part) {
      const Usage::Part& own = usage_.parts[part];
      if (own.kind != PartKind::host) continue;
      std::set<int> partners;
      for (const std::size_t result : own.results)
        partners.insert(results_[result].first + results_[result].second);
      const auto used = static_cast<double>(own.results.size());
      const bool unlike_strays =
          hosts * binomial_tail(own.results.size(), own.results.size(), stray_rate_) < 10 * false_blame;
      if (partners.size() < 3 || used >= count || !unlike_strays) continue;
      const double error = deviation() * (1 + 4 / count) * std::sqrt(1 / used + 1 / (count - used));
      least[own.index] = -std::expm1(-std::max(least_loss_of(part), z * error) - 2.5 * error);
    }
    return least;
  }

 private:
  [[nodiscard]] bool is_stray(std::size_t result) const {
    return model_.deficit(result) - model_.predicted_loss(result) >
           std::max(0.07, 4 * model_.scatter_of(result).deviation);
  }

  [[nodiscard]] bool was_once_fast(std::size_t part) const {
    return std::ranges::any_of(usage_.parts[part].results, [&](std::size_t result) {
      return model_.predicted_loss(result) - model_.deficit(result) >
             std::max(model_.loss(part) * 0.75, 3 * model_.scatter_of(result).deviation);
    });
  }

  [[nodiscard]] bool has_lossy_host(std::size_t result) const {
    return std::ranges::any_of(usage_.samples[result].parts, [&](std::size_t part) {
      return usage_.parts[part].kind == PartKind::host && is_large(part);
    });
  }

  /// Healthy parts differ by a few per cent. Where results are few, their laps are the better guide to the
  /// noise.
  [[nodiscard]] double least_loss_of(std::size_t part) const {
    const double least = usage_.parts[part].results.size() >= 5 ? 0.0725 : 0.105;
    return std::max(least, results_.size() < 64 ? std::min(3 * usage_.lap_noise, 1.5) : 0);
  }

  [[nodiscard]] bool is_large(std::size_t part) const { return model_.loss(part) >= least_loss_of(part); }

  /// The gain that is as rare where the deviation is itself an estimate: Wallace's approximation to Student's
  /// t.
  [[nodiscard]] double student(double gain) const {
    return freedom_ / 2 * std::expm1(2 * gain / (freedom_ - 0.5));
  }

  [[nodiscard]] double standard_error(std::size_t part, const Support& support) const {
    const auto used = static_cast<double>(usage_.parts[part].results.size());
    const auto others = static_cast<double>(results_.size()) - used;
    double variance = 0;
    for (const std::size_t result : support.witnesses)
      variance += std::pow(model_.scatter_of(result).deviation, 2);
    const auto witnesses = static_cast<double>(support.witnesses.size());
    return std::sqrt(variance / witnesses * (1 / witnesses + 1 / others));
  }

  [[nodiscard]] bool is_sure(std::size_t part, const Support& support, double evidence) const {
    if (!is_large(part) || support.witnesses.size() < 2) return false;
    const Usage::Part& own = usage_.parts[part];
    const double needed = gain_needed(usage_.count_of(own.kind), sets_);
    const double z = model_.loss(part) / standard_error(part, support);
    // Strays that are all alike fit a loss better than the model expects of them, so their number must tell
    // too.
    const double by_strays =
        usage_.count_of(own.kind) * binomial_tail(support.witnesses.size(), own.results.size(), stray_rate_);
    return evidence >= needed && z * z / 2 >= student(needed) &&
           (own.kind == PartKind::spine || by_strays < 10 * false_blame);
  }

  [[nodiscard]] Confidence confidence_in(std::size_t part, const Support& support) const {
    constexpr double twenty_to_one = 3;
    if (support.margin < twenty_to_one || !support.rivals.empty()) return Confidence::low;
    const double needed = gain_needed(usage_.count_of(usage_.parts[part].kind), sets_);
    return support.witnesses.size() >= 3 && support.margin + model_.price(part) >= needed + twenty_to_one
               ? Confidence::high
               : Confidence::medium;
  }

  [[nodiscard]] Loss loss_of(std::size_t part, const Support& support) const {
    const auto crashed = [&](std::size_t result) { return usage_.samples[result].crashed; };
    if (std::ranges::all_of(support.witnesses, crashed)) return {1};
    const double left = std::exp(-model_.loss(part));
    return {1 - left, 2 * left * standard_error(part, support)};
  }

  [[nodiscard]] HostBlame case_against(std::size_t part, const Support& support,
                                       const std::set<int>& proven) const {
    const int host = usage_.parts[part].index;
    const auto partner_in = [&](std::size_t result) {
      return results_[result].first + results_[result].second - host;
    };
    std::set<int> partners;
    std::map<int, double> worst;
    std::vector<double> values;
    for (const std::size_t result : usage_.parts[part].results) {
      const int partner = *partners.insert(partner_in(result)).first;
      if (!proven.contains(partner) ||
          model_.deficit(result) - fabric_losses_[result] < std::min(model_.loss(part) / 4, 0.1))
        continue;
      const double value = results_[result].value;
      double& least = worst.try_emplace(partner, value).first->second;
      least = std::min(least, value);
      if (value > 0) values.push_back(value);
    }
    HostBlame found{
        .host = host, .partners = partners.size(), .value = median(values), .loss = loss_of(part, support)};
    for (const auto& [partner, value] : worst) {
      found.cleared.push_back(partner);
      found.failed += value > 0 ? 0 : 1;
    }
    found.confidence = found.cleared.size() < 3 ? Confidence::medium
                                                : std::max(Confidence::medium, confidence_in(part, support));
    return found;
  }

  const std::vector<PairResult>& results_;
  std::size_t sets_;
  Usage usage_;
  LossModel model_;
  std::map<std::size_t, Support> supports_;
  /// By result: the worst of the fabric's losses that were named.
  std::vector<double> fabric_losses_;
  double freedom_ = 0;
  double stray_rate_ = 1e-6;
};

LeafMap layout_of(const std::vector<std::vector<int>>& islands) {
  LeafMap layout;
  for (std::size_t island = 0; island < islands.size(); ++island) {
    layout.leaves.resize(std::max(layout.leaves.size(), static_cast<std::size_t>(islands[island].back()) + 1),
                         -1);
    for (const int host : islands[island]) layout.leaves.begin()[host] = static_cast<int>(island);
  }
  return layout;
}

/// Islands are only a guess at the leaves, so no switch can be named by them.
void keep_to_islands(Blame& blame) {
  for (const FabricBlame& part : std::exchange(blame.fabric, {})) {
    if (part.kind == PartKind::leaf)
      blame.groups.push_back({{}, blame.islands.begin()[part.index], part.value});
  }
}

}  // namespace

std::string name_of(Confidence confidence) {
  return confidence == Confidence::high ? "high" : confidence == Confidence::medium ? "medium" : "low";
}

Blame assign_blame(std::vector<PairResult> results, const LeafMap& layout, std::size_t sets) {
  const std::optional<FabricBlame> collisions = take_collisions(results, layout);
  Blame blame{.peers = peer_level_of(results), .slow = std::vector(results.size(), true)};
  if (!(blame.peers.typical > 0)) {
    blame_strays(results, blame);
    return blame;
  }
  const bool placed = std::ranges::any_of(layout.leaves, [](int leaf) { return leaf >= 0; });
  if (!placed) find_islands(results, blame);

  LossSignificance significance(results, blame.islands.empty() ? layout : layout_of(blame.islands), sets);
  significance.name_fabric(blame);
  significance.name_hosts(blame);
  blame.least_found = significance.least_found();
  blame.least_named = significance.least_named();

  const std::vector<PairResult> levelled = significance.levelled();
  std::set<int> named;
  for (const HostBlame& host : blame.hosts) named.insert(host.host);
  const auto is_spoilt = [&](const PairResult& result) {
    return named.contains(result.first) || named.contains(result.second);
  };
  std::vector<PairResult> rest = levelled;
  std::erase_if(rest, is_spoilt);
  if (!blame.islands.empty() && blame.fabric.empty()) {
    const LeafMap guessed = layout_of(blame.islands);
    std::erase_if(rest, [&](const PairResult& result) {
      return result.value > 0 &&
             std::min(guessed.leaf_of(result.first), guessed.leaf_of(result.second)) >= 0 &&
             !guessed.share_a_leaf(result.first, result.second);
    });
  }
  blame.peers = peer_level_of(rest);
  blame_strays(rest, blame);
  for (std::size_t index = 0; index < results.size(); ++index)
    blame.slow[index] = is_spoilt(results[index]) || !(levelled[index].value >= blame.peers.cut);

  if (!blame.islands.empty()) keep_to_islands(blame);
  if (placed) correct_layout(results, significance.deviation(), layout, blame);
  if (!placed && blame.islands.empty()) find_groups(results, significance.deviation(), blame);
  if (!collisions) return blame;
  blame.fabric.push_back(*collisions);
  doubt_hosts_that_only_crossed(results, layout, blame);
  return blame;
}

}  // namespace shakedown
