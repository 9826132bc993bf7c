#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>

#include <algorithm>
#include <cmath>
#include <utility>

#include "lib/plan/losses/model.h"

namespace shakedown {

/// Weighs each result by how well each rule explains it, and solves the least squares for the change in each
/// unknown. The first unknown is the level.
class LossModel::Refit {
 public:
  explicit Refit(LossModel& model)
      : model_(model), parts_(model.lossy_parts()), columns_(model.losses_.size()) {
    for (std::size_t index = 0; index < parts_.size(); ++index)
      columns_[parts_[index]] = static_cast<int>(index) + 1;
    pulls_ = Eigen::VectorXd::Zero(std::ssize(parts_) + 1);
    for (std::size_t result = 0; result < model.usage_->samples.size(); ++result) weigh(result);
  }

  void apply() {
    solve();
    update_scatter();
    const double all = rule_counts_[0] + rule_counts_[1] + rule_counts_[2];
    for (std::size_t rule = 0; rule < rules; ++rule)
      model_.rule_weights_.at(rule) = 0.02 + 0.94 * rule_counts_.at(rule) / all;
  }

 private:
  struct Tally {
    double results = 0;
    double fitting = 0;
    double squares = 0;
    double strays = 0;
  };

  void weigh(std::size_t result) {
    const Usage::Sample& sample = model_.usage_->samples[result];
    const ByRule predicted = model_.predictions(result);
    const Densities densities = model_.densities(result, predicted);
    Tally& tally = tallies_.at(sample.crosses ? 1 : 0);
    tally.results += 1;
    tally.strays += densities.stray / densities.total;

    const bool agree = predicted[0] == predicted[2];
    double weight = 0;
    for (std::size_t rule = 0; rule < rules; ++rule) {
      const double share = (densities.core.at(rule) + densities.wide.at(rule)) / densities.total;
      if (!agree) rule_counts_.at(rule) += share;
      if (!sample.crashed) tally.fitting += share;
      weight +=
          (densities.core.at(rule) + densities.wide.at(rule) / (wide_scale * wide_scale)) / densities.total;
      if (agree && rule + 1 < rules) continue;
      const double excess = model_.deficit(result) - predicted.at(rule);
      if (!sample.crashed) tally.squares += weight * excess * excess;
      const double deviation = model_.scatter_of(result).deviation;
      add_row(model_.terms(result, rule), excess, std::exchange(weight, 0) / (deviation * deviation));
    }
  }

  void add_row(const std::vector<Term>& terms, double excess, double weight) {
    level_weight_ += weight;
    pulls_(0) -= weight * excess;
    for (const Term& term : terms) {
      const int column = columns_[term.part];
      pulls_(column) += weight * term.times * excess;
      entries_.emplace_back(0, column, -weight * term.times);
      entries_.emplace_back(column, 0, -weight * term.times);
      for (const Term& other : terms)
        entries_.emplace_back(column, columns_[other.part], weight * term.times * other.times);
    }
  }

  void solve() {
    const auto size = static_cast<int>(pulls_.size());
    entries_.emplace_back(0, 0, level_weight_);
    // An unknown that no result bears on stays as it is.
    for (int column = 0; column < size; ++column) entries_.emplace_back(column, column, 0.1);
    Eigen::SparseMatrix<double> normal(size, size);
    normal.setFromTriplets(entries_.begin(), entries_.end());
    Eigen::ConjugateGradient<Eigen::SparseMatrix<double>, Eigen::Lower | Eigen::Upper> solver(normal);
    const Eigen::VectorXd step = solver.setTolerance(1e-6).solve(pulls_);
    model_.level_ += step(0);
    for (const std::size_t part : parts_) model_.set_loss(part, model_.loss(part) + step(columns_[part]));
  }

  /// Each kind of result leans on the other's deviation, as far as it has few of its own.
  void update_scatter() {
    constexpr double borrowed_results = 8;
    constexpr double most_strays = 0.3;
    const double prior = model_.prior_deviation();
    const double fitting = tallies_[0].fitting + tallies_[1].fitting;
    const double free_share = std::max(0.2, 1 - static_cast<double>(pulls_.size()) / std::max(fitting, 1.0));
    const double pooled = (tallies_[0].squares + tallies_[1].squares + prior_results * prior * prior) /
                          (free_share * fitting + prior_results);
    for (std::size_t kind = 0; kind < tallies_.size(); ++kind) {
      const Tally& tally = tallies_.at(kind);
      const double variance =
          (tally.squares + borrowed_results * pooled) / (free_share * tally.fitting + borrowed_results);
      model_.scatters_.at(kind) = {
          std::max(std::sqrt(variance), least_deviation),
          std::clamp(tally.strays / (tally.results + 50), least_strays, most_strays)};
    }
  }

  LossModel& model_;
  std::vector<std::size_t> parts_;
  std::vector<int> columns_;
  std::vector<Eigen::Triplet<double>> entries_;
  Eigen::VectorXd pulls_;
  double level_weight_ = 0;
  std::array<Tally, 2> tallies_;
  ByRule rule_counts_{2.8, 0.6, 0.6};
};

void LossModel::refit() { Refit(*this).apply(); }

}  // namespace shakedown
