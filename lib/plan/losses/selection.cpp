#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <queue>
#include <utility>

#include "lib/core/statistics.h"
#include "lib/plan/losses/model.h"

// Chooses the parts that have a loss: the fewest that explain the results.

namespace shakedown {
namespace {

using Parts = std::vector<std::size_t>;

/// Anything less is part of the scatter.
constexpr double least_modelled_loss = 0.025;

struct Candidate {
  double loss = 0;
  /// The gain in likelihood, less the price.
  double profit = -1;
};

/// For a part that has no loss yet.
Candidate best_candidate(LossModel& model, std::size_t part) {
  std::vector<double> alone;
  std::vector<double> excesses;
  std::vector<double> unexplained;
  for (const std::size_t result : model.usage().parts[part].results) {
    const double others = model.predicted_loss(result);
    excesses.push_back(model.deficit(result) - others);
    if (others == 0) alone.push_back(model.deficit(result));
    if (excesses.back() > 2.5 * model.scatter_of(result).deviation)
      unexplained.push_back(model.deficit(result));
  }
  Candidate best;
  std::optional<double> before;
  double tried = 0;
  for (const double loss :
       {median(alone), median(excesses), unexplained.size() > 1 ? median(unexplained) : 0}) {
    if (!(loss >= least_modelled_loss) || std::exchange(tried, loss) == loss) continue;
    if (!before) before = model.log_likelihood_of(part);
    model.set_loss(part, loss);
    const double profit = model.log_likelihood_of(part) - *before - model.price(part);
    model.set_loss(part, 0);
    if (profit > best.profit) best = {loss, profit};
  }
  return best;
}

struct Selection {
  Parts parts;
  double profit = 0;
};

/// Gives a loss to the candidate that profits most, again and again.
Selection add_greedily(LossModel& model, const Parts& candidates) {
  std::priority_queue<std::pair<double, std::size_t>> queue;
  for (const std::size_t part : candidates) {
    if (model.loss(part) > 0) continue;
    if (const Candidate candidate = best_candidate(model, part); candidate.profit > -1)
      queue.emplace(candidate.profit, part);
  }
  Selection selected;
  while (!queue.empty()) {
    const std::size_t part = queue.top().second;
    queue.pop();
    const Candidate candidate = best_candidate(model, part);
    if (candidate.profit <= 0) continue;
    if (!queue.empty() && candidate.profit < queue.top().first) {
      queue.emplace(candidate.profit, part);
    } else {
      model.set_loss(part, candidate.loss);
      selected.parts.push_back(part);
      selected.profit += candidate.profit;
    }
  }
  return selected;
}

/// Takes a part's loss away, and returns what it had gained.
double withdraw(LossModel& model, std::size_t part) {
  const double with = model.log_likelihood_of(part);
  model.set_loss(part, 0);
  return with - model.log_likelihood_of(part);
}

/// Those that share a result with it. One that is far larger would not stand in for it.
Parts neighbours_of(const Usage& usage, std::size_t part) {
  Parts others;
  for (const std::size_t result : usage.parts[part].results) {
    for (const std::size_t other : usage.samples[result].parts) {
      if (other != part && usage.parts[other].results.size() <= 4 * usage.parts[part].results.size())
        others.push_back(other);
    }
  }
  std::ranges::sort(others);
  others.erase(std::unique(others.begin(), others.end()), others.end());
  return others;
}

/// Drops each part that does not earn its price, or in whose place its neighbours would earn more. Returns
/// whether any went.
bool reconsider(LossModel& model) {
  bool changed = false;
  for (const std::size_t part : model.lossy_parts()) {
    const double loss = model.loss(part);
    const double profit = withdraw(model, part) - model.price(part);
    const Selection instead = add_greedily(model, neighbours_of(model.usage(), part));
    if (instead.profit > profit + 0.1 || loss < least_modelled_loss) {
      changed = true;
      continue;
    }
    for (const std::size_t other : instead.parts) model.set_loss(other, 0);
    model.set_loss(part, loss);
  }
  return changed;
}

bool is_a_switch(const Usage::Part& part) {
  return part.kind != PartKind::host && part.kind != PartKind::spine;
}

void search_from(LossModel& model, bool with_switches = true) {
  constexpr int most_passes = 8;
  Parts all(model.usage().parts.size());
  std::iota(all.begin(), all.end(), 0);
  if (!with_switches)
    std::erase_if(all, [&](std::size_t part) { return is_a_switch(model.usage().parts[part]); });
  for (int pass = 0; pass < most_passes; ++pass) {
    const bool added = !add_greedily(model, all).parts.empty();
    for (int step = 0; step < 3; ++step) model.refit();
    if (!reconsider(model) && !added && pass > 0) break;
  }
  model.refit();
}

void keep_the_most_promising(std::vector<LossModel>& models) {
  Parts all(models[0].usage().parts.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> scores;
  for (LossModel& model : models) {
    add_greedily(model, all);
    for (int step = 0; step < 3; ++step) model.refit();
    scores.push_back(model.score());
  }
  models = {models.begin()[std::ranges::max_element(scores) - scores.begin()]};
}

/// Faults only slow, so what lies above a level shows the scatter.
LossModel start_at(const Usage& usage, const std::vector<double>& sorted_logs, double quantile) {
  const auto first =
      sorted_logs.begin() + static_cast<std::ptrdiff_t>(quantile * static_cast<double>(sorted_logs.size()));
  return {usage, *first, 1.48 * (median({first, sorted_logs.end()}) - *first)};
}

std::vector<LossModel> starts_for(const Usage& usage) {
  std::vector<double> logs;
  std::array<std::vector<double>, 2> by_crossing;
  for (const Usage::Sample& sample : usage.samples) {
    if (!sample.crashed)
      by_crossing.at(sample.crosses ? 1 : 0).push_back(logs.emplace_back(sample.log_value));
  }
  std::ranges::sort(logs);
  std::vector<LossModel> starts{{usage, median(logs), robust_deviation(logs)}};
  for (int step = 0; step < 3; ++step) starts[0].refit();
  // The healthy results may be few. A level that the last start's scatter reaches needs no start of its own.
  for (const double quantile : {0.5, 0.75, 0.92}) {
    const LossModel start = start_at(usage, logs, quantile);
    const double deviation = start.scatter_of(0).deviation;
    if (start.level() - starts.back().level() > 2.5 * deviation ||
        deviation < 0.6 * starts.back().scatter_of(0).deviation)
      starts.push_back(start);
  }
  const auto spine = std::ranges::find(usage.parts, PartKind::spine, &Usage::Part::kind);
  auto& [within, across] = by_crossing;
  if (spine != usage.parts.end() && !within.empty() && !across.empty()) {
    std::ranges::sort(within);
    std::ranges::sort(across);
    for (const double quantile : {0.5, 0.75}) {
      const LossModel crossing = start_at(usage, across, quantile);
      LossModel start(usage, start_at(usage, within, quantile).level(), crossing.scatter_of(0).deviation);
      start.set_loss(static_cast<std::size_t>(spine - usage.parts.begin()), start.level() - crossing.level());
      if (start.level() - crossing.level() > least_modelled_loss) starts.push_back(start);
    }
  }
  return starts;
}

}  // namespace

LossModel fit_losses(const Usage& usage) {
  std::vector<LossModel> models = starts_for(usage);
  // Among so many results, the first step shows which start is right, and the wrong ones are slow to settle.
  constexpr std::size_t many_results = 4096;
  if (usage.samples.size() > many_results && models.size() > 1) keep_the_most_promising(models);
  std::vector<double> scores;
  for (LossModel& model : models) {
    search_from(model);
    scores.push_back(model.score());
  }
  const LossModel& best = models.begin()[std::ranges::max_element(scores) - scores.begin()];

  // Where many hosts are slow, most of one leaf's may be. Trying one part at a time does not show that.
  LossModel by_hosts = best;
  const Parts lossy = best.lossy_parts();
  for (const std::size_t part : lossy)
    if (is_a_switch(usage.parts[part])) by_hosts.set_loss(part, 0);
  if (const std::size_t left = by_hosts.lossy_parts().size(); left < 2 || left == lossy.size()) return best;
  search_from(by_hosts, false);
  constexpr double benefit_of_the_doubt = 3;
  return by_hosts.score() + benefit_of_the_doubt > best.score() ? by_hosts : best;
}

Support support_for(LossModel& model, std::size_t part) {
  constexpr double clearly = 1;
  constexpr double nearly_as_well = 3;
  const Usage& usage = model.usage();
  const Usage::Part& own = usage.parts[part];
  const double loss = model.loss(part);
  std::vector<double> with;
  with.reserve(own.results.size());
  for (const std::size_t result : own.results) with.push_back(model.log_likelihood(result));

  Support support{withdraw(model, part)};
  for (std::size_t index = 0; index < with.size(); ++index) {
    if (with[index] - model.log_likelihood(own.results[index]) > clearly)
      support.witnesses.push_back(own.results[index]);
  }

  const double profit = support.gain - model.price(part);
  Parts others = neighbours_of(usage, part);
  // A leaf and its uplinks are one switch.
  const auto of_a_leaf = [](PartKind kind) { return kind == PartKind::leaf || kind == PartKind::uplinks; };
  std::erase_if(others, [&](std::size_t other) {
    return model.loss(other) > 0 || (of_a_leaf(own.kind) && of_a_leaf(usage.parts[other].kind) &&
                                     usage.parts[other].index == own.index);
  });
  for (const std::size_t other : others) {
    if (own.kind == PartKind::cable && usage.parts[other].kind == PartKind::cable &&
        best_candidate(model, other).profit > std::max(0.0, profit - nearly_as_well))
      support.rivals.push_back(other);
  }
  const Selection instead = add_greedily(model, others);
  support.margin = profit - instead.profit;
  for (const std::size_t other : instead.parts) model.set_loss(other, 0);
  model.set_loss(part, loss);
  return support;
}

}  // namespace shakedown
