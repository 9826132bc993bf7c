#include "lib/plan/losses/model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace shakedown {

LossModel::LossModel(const Usage& usage, double level, double deviation)
    : usage_(&usage), level_(level), losses_(usage.parts.size()) {
  scatters_.fill({std::max(deviation, prior_deviation())});
}

double LossModel::prior_deviation() const { return std::max(2 * least_deviation, usage_->lap_noise); }

void LossModel::set_loss(std::size_t part, double loss) {
  lossy_counts_.at(static_cast<std::size_t>(usage_->parts[part].kind)) +=
      (loss > 0 ? 1 : 0) - (losses_[part] > 0 ? 1 : 0);
  losses_[part] = std::max(loss, 0.0);
}

std::vector<std::size_t> LossModel::lossy_parts() const {
  std::vector<std::size_t> parts;
  for (std::size_t part = 0; part < losses_.size(); ++part)
    if (losses_[part] > 0) parts.push_back(part);
  return parts;
}

/// A pair under one leaf has two of its ports.
double LossModel::times_used(std::size_t result, std::size_t part) const {
  return usage_->parts[part].kind == PartKind::leaf && !usage_->samples[result].crosses ? 2 : 1;
}

LossModel::ByRule LossModel::predictions(std::size_t result) const {
  double host = 0;
  double fabric = 0;
  double all = 0;
  for (const std::size_t part : usage_->samples[result].parts) {
    if (losses_[part] == 0) continue;
    double& worst = usage_->parts[part].kind == PartKind::host ? host : fabric;
    worst = std::max(worst, losses_[part]);
    all += losses_[part] * times_used(result, part);
  }
  return {std::max(host, fabric), host + fabric, all};
}

/// The parts whose losses add up to that rule's prediction.
std::vector<LossModel::Term> LossModel::terms(std::size_t result, std::size_t rule) const {
  std::vector<Term> found;
  const auto is_host = [&](std::size_t part) { return usage_->parts[part].kind == PartKind::host; };
  for (const std::size_t part : usage_->samples[result].parts) {
    if (losses_[part] == 0) continue;
    const auto rival = std::ranges::find_if(found, [&](const Term& term) {
      return rule == 0 || (rule == 1 && is_host(term.part) == is_host(part));
    });
    if (rival == found.end()) {
      found.push_back({part, rule == 2 ? times_used(result, part) : 1});
    } else if (losses_[part] > losses_[rival->part]) {
      rival->part = part;
    }
  }
  return found;
}

double LossModel::predicted_loss(std::size_t result) const {
  const ByRule predicted = predictions(result);
  return *std::ranges::min_element(predicted, {},
                                   [&](double loss) { return std::abs(loss - deficit(result)); });
}

LossModel::Densities LossModel::densities(std::size_t result, const ByRule& predicted) const {
  constexpr double wide_share = 0.05;
  // Nothing makes a pair faster than its parts, so such a result is far rarer than a slow one.
  constexpr double too_fast = 1e-4;
  const Scatter& scatter = scatter_of(result);
  const double peak =
      (1 - scatter.strays) * std::numbers::inv_sqrtpi / std::numbers::sqrt2 / scatter.deviation;

  Densities found;
  double core = 0;
  double wide = 0;
  for (std::size_t rule = 0; rule < rules; ++rule) {
    if (rule == 0 || predicted.at(rule) != predicted.at(rule - 1)) {
      const double z = (deficit(result) - predicted.at(rule)) / scatter.deviation;
      core = peak * (1 - wide_share) * std::exp(-z * z / 2);
      wide = peak * wide_share / wide_scale * std::exp(-z * z / (2 * wide_scale * wide_scale));
    }
    found.core.at(rule) = rule_weights_.at(rule) * core;
    found.wide.at(rule) = rule_weights_.at(rule) * wide;
    found.total += rule_weights_.at(rule) * (core + wide);
  }
  const double excess = deficit(result) - predicted[0];
  const double reach = std::max(0.5, 5 * scatter.deviation);
  const double anywhere = reach / ((reach + std::abs(excess)) * (reach + std::abs(excess)));
  found.stray = excess > 0 ? scatter.strays * anywhere : 0;
  found.total += found.stray + too_fast * anywhere;
  return found;
}

double LossModel::log_likelihood(std::size_t result) const {
  return std::log(densities(result, predictions(result)).total);
}

double LossModel::log_likelihood_of(std::size_t part) const {
  double sum = 0;
  for (const std::size_t result : usage_->parts[part].results) sum += log_likelihood(result);
  return sum;
}

/// The odds against one more of the kind, and a little for the freedom to choose its loss. A switch fails
/// less often than a host does, and above all in a fleet whose hosts are seen to fail.
double LossModel::price_of(PartKind kind, int others) const {
  const double rarity = kind == PartKind::host    ? 0
                        : kind == PartKind::spine ? 1
                                                  : 1 + 2 * std::min(lossy_counts_[0], 3);
  return std::max(2.0, std::log(usage_->count_of(kind) / (others + 1)) + 1) + rarity;
}

double LossModel::price(std::size_t part) const {
  const PartKind kind = usage_->parts[part].kind;
  return price_of(kind, lossy_counts_.at(static_cast<std::size_t>(kind)) - (losses_[part] > 0 ? 1 : 0));
}

double LossModel::score() const {
  double sum = 0;
  std::size_t sound = 0;
  const auto is_at_fault = [&](std::size_t part) {
    return losses_[part] > 0 && usage_->parts[part].kind != PartKind::spine;
  };
  for (std::size_t result = 0; result < usage_->samples.size(); ++result) {
    sum += log_likelihood(result);
    sound += std::ranges::none_of(usage_->samples[result].parts, is_at_fault) ? 1U : 0U;
  }
  // With a loss in nearly every result, nothing holds the level.
  if (50 * sound < usage_->samples.size()) return -std::numeric_limits<double>::infinity();
  for (std::size_t kind = 0; kind < part_kinds; ++kind) {
    for (int others = 0; others < lossy_counts_.at(kind); ++others)
      sum -= price_of(static_cast<PartKind>(kind), others);
  }
  const double ratio = prior_deviation() / scatters_[0].deviation;
  return sum + prior_results * (std::log(ratio) - ratio * ratio / 2);
}

}  // namespace shakedown
