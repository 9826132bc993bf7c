#pragma once

#include <array>
#include <span>
#include <vector>

#include "lib/plan/blame.h"

// The logarithm of a pair's speed is the fleet's level, less the losses of the parts that the pair used, plus
// noise. Most parts have no loss. All losses here are differences of logarithms.

namespace shakedown {

inline constexpr std::size_t part_kinds = 6;

/// Which parts each result used.
struct Usage {
  struct Part {
    PartKind kind = PartKind::host;
    int index = 0;
    std::vector<std::size_t> results;
  };
  struct Sample {
    double log_value = 0;
    /// It then counts as `crash_loss` below the best result.
    bool crashed = false;
    bool crosses = false;
    std::vector<std::size_t> parts;
  };
  static constexpr double crash_loss = 5;

  Usage(const std::vector<PairResult>& results, const LeafMap& layout);

  [[nodiscard]] double count_of(PartKind kind) const { return counts.at(static_cast<std::size_t>(kind)); }

  std::vector<Part> parts;
  std::vector<Sample> samples;
  std::array<int, part_kinds> counts{};
  /// The median of the results' own.
  double lap_noise = 0;
};

class LossModel {
 public:
  /// How results lie about what the model predicts. Those that cross the spine have their own.
  struct Scatter {
    double deviation = 0;
    /// The share that is slow by any amount, and by no part's fault.
    double strays = least_strays;
  };
  static constexpr double least_strays = 0.004;
  static constexpr double least_deviation = 0.005;
  /// What is believed of the deviation beforehand weighs as much as this many results.
  static constexpr double prior_results = 2;

  /// Starts with no loss anywhere. `usage` must outlive it.
  LossModel(const Usage& usage, double level, double deviation);

  [[nodiscard]] const Usage& usage() const { return *usage_; }
  [[nodiscard]] double level() const { return level_; }
  [[nodiscard]] double loss(std::size_t part) const { return losses_[part]; }
  void set_loss(std::size_t part, double loss);
  /// Those with a loss.
  [[nodiscard]] std::vector<std::size_t> lossy_parts() const;
  [[nodiscard]] const Scatter& scatter_of(std::size_t result) const {
    return scatters_.at(usage_->samples[result].crosses ? 1 : 0);
  }

  /// How far below the level it is.
  [[nodiscard]] double deficit(std::size_t result) const {
    return level_ - usage_->samples[result].log_value;
  }
  /// What its parts cost it, by the rule that fits it best.
  [[nodiscard]] double predicted_loss(std::size_t result) const;
  [[nodiscard]] double log_likelihood(std::size_t result) const;
  /// Of the results that used the part.
  [[nodiscard]] double log_likelihood_of(std::size_t part) const;
  /// How much likelier the results must become for the part to be given a loss. It falls as more of its kind
  /// have one.
  [[nodiscard]] double price(std::size_t part) const;
  /// The likelihood of all results, less the prices paid.
  [[nodiscard]] double score() const;

  /// One step of expectation and maximisation for the level, the losses that there are, the scatter and the
  /// rules.
  void refit();

 private:
  /// Where several parts lose, a pair may be slowed by the worst, by its worst host and its worst part of the
  /// fabric, or by all. Collectives and flows differ in this, so the weight of each rule is fitted too.
  static constexpr std::size_t rules = 3;
  using ByRule = std::array<double, rules>;
  struct Term {
    std::size_t part = 0;
    double times = 1;
  };
  /// How a result's likelihood divides among its explanations.
  struct Densities {
    ByRule core{};
    ByRule wide{};
    double stray = 0;
    double total = 0;
  };
  /// A twentieth of all results scatter this many times as far.
  static constexpr double wide_scale = 2.5;
  class Refit;

  [[nodiscard]] ByRule predictions(std::size_t result) const;
  [[nodiscard]] std::vector<Term> terms(std::size_t result, std::size_t rule) const;
  [[nodiscard]] double times_used(std::size_t result, std::size_t part) const;
  [[nodiscard]] Densities densities(std::size_t result, const ByRule& predicted) const;
  [[nodiscard]] double price_of(PartKind kind, int others) const;
  [[nodiscard]] double prior_deviation() const;

  const Usage* usage_;
  double level_;
  std::vector<double> losses_;
  std::array<int, part_kinds> lossy_counts_{};
  std::array<Scatter, 2> scatters_;
  ByRule rule_weights_{0.7, 0.15, 0.15};
};

/// The model with the best score that a search from several starts finds.
LossModel fit_losses(const Usage& usage);

/// What speaks for one part's loss, in units of log likelihood.
struct Support {
  /// Over the same model without it.
  double gain = 0;
  /// Over the best model without it, where other parts may take its place. Net of the prices.
  double margin = 0;
  /// The results that it makes clearly likelier.
  std::vector<std::size_t> witnesses;
  /// For a cable: other cables that would do nearly as well.
  std::vector<std::size_t> rivals;
};
/// Leaves the model as it was.
Support support_for(LossModel& model, std::size_t part);

}  // namespace shakedown
