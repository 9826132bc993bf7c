#include "bench/node/node.h"
#include "lib/core/clock.h"
#include "lib/core/statistics.h"

#ifdef SHAKEDOWN_CUDA
#include "lib/device/cublas/square_product.h"
#endif

namespace shakedown {

namespace {

Strings types_to_multiply(const NodeCase& settings) {
  return settings.brief ? Strings{"bf16"} : gemm_types();
}

#ifdef SHAKEDOWN_CUDA
class GemmTrial {
 public:
  GemmTrial(const CheckJob& item, const std::string& type)
      : item_(item), series_("gemm_" + type), product_(stream_, type, settings_.gemm_size, item.job.seed) {}

  /// Returns how many values were wrong.
  std::uint64_t run() {
    for (const SquareProduct::Method& method : product_.methods()) {
      candidates_.push_back({method, seconds_each(product_.stream(), 1, [&] { product_.enqueue(method); })});
    }
    if (candidates_.empty()) {
      for (const std::string& series : {series_ + "_burst", series_}) {
        item_.recorder.data()["unsupported"].push_back(series);
      }
      return 0;
    }
    keep_fastest(settings_.brief ? 1 : 6);
    time_bursts();
    time_sustained();
    return product_.take_wrong();
  }

 private:
  struct Candidate {
    SquareProduct::Method method;
    double each_s = 0;
  };

  void keep_fastest(std::size_t count) {
    std::ranges::sort(candidates_, {}, &Candidate::each_s);
    // One that is far behind will not catch up at any clock.
    std::erase_if(candidates_, [best_s = candidates_[0].each_s](const Candidate& candidate) {
      return candidate.each_s > 1.25 * best_s;
    });
    candidates_.resize(std::min(count, candidates_.size()));
  }

  /// Reads the sensors while the products run, and keeps the readings if asked to.
  double time_for(const Candidate& candidate, double seconds, bool watched = false) {
    item_.context.begin_operation();
    const int repeats = std::max(static_cast<int>(seconds / candidate.each_s), 2);
    return seconds_each(
        product_.stream(), repeats, [&] { product_.enqueue(candidate.method); },
        [&] {
          if (watched) look();
        });
  }

  void look() {
    clocks_mhz_.push_back(item_.read(Gauge::sm_clock_mhz));
    most_power_w_ = std::fmax(most_power_w_, item_.read(Gauge::power_w));
  }

  void put(const std::string& series, const Candidate& candidate, const std::vector<double>& each_s,
           double tflops) {
    item_.recorder.put(series, tflops, {.spread = relative_deviation(each_s)});
    std::erase_if(clocks_mhz_, [](double clock) { return std::isnan(clock); });
    item_.recorder.data()[series] = {{"shape", product_.describe(candidate.method)},
                                     {"sm_clock_mhz", median(std::exchange(clocks_mhz_, {}))},
                                     {"power_w", std::exchange(most_power_w_, unknown)}};
    product_.enqueue_comparison();
  }

  /// Ten products after a rest, which are over before the power limit lowers the clock.
  void time_bursts() {
    const auto burst_s = [&](const Candidate& candidate) {
      sleep_seconds(0.15);
      return seconds_each(
          product_.stream(), 10, [&] { product_.enqueue(candidate.method); }, [&] { look(); });
    };
    // Slow types take too long for a rest to matter.
    if (candidates_[0].each_s < 5e-3) {
      for (Candidate& candidate : candidates_) candidate.each_s = burst_s(candidate);
      keep_fastest(4);
    }
    const Candidate& best = candidates_[0];
    product_.set_reference(best.method);
    const std::vector<double> each_s{burst_s(best), burst_s(best), burst_s(best)};
    put(series_ + "_burst", best, each_s, product_.teraflop() / median(each_s));
  }

  /// At the power limit the thriftiest algorithm wins, and that need not be the one that won the burst.
  void time_sustained() {
    const double duration_s = settings_.gemm_s;
    keep_fastest(4);
    time_for(candidates_[0], std::min(duration_s / 4, 1.0));
    std::vector<double> totals_s(candidates_.size());
    // There and back, so that the GPU's warming favours none.
    for (std::size_t turn = 0; turn < 2 * candidates_.size(); ++turn) {
      const std::size_t index = std::min(turn, 2 * candidates_.size() - 1 - turn);
      totals_s[index] += time_for(candidates_[index], std::min(duration_s / 16, 0.25));
    }
    const Candidate& best =
        candidates_[static_cast<std::size_t>(std::ranges::min_element(totals_s) - totals_s.begin())];
    product_.set_reference(best.method);
    time_for(best, std::min(duration_s / 8, 0.5));

    std::vector<double> each_s;
    double total_s = 0;
    for (const Stopwatch clock; clock.seconds() < duration_s;) {
      total_s += each_s.emplace_back(time_for(best, std::min(duration_s / 8, 0.5), true));
    }
    put(series_, best, each_s, product_.teraflop() * static_cast<double>(each_s.size()) / total_s);
  }

  const CheckJob& item_;
  NodeCase settings_ = item_.job.parameters.get<NodeCase>();
  std::string series_;
  GemmStream stream_;
  SquareProduct product_;
  std::vector<Candidate> candidates_;
  std::vector<double> clocks_mhz_;
  double most_power_w_ = unknown;
};

void check_compute(const CheckJob& item) {
  for (const std::string& type : types_to_multiply(item.job.parameters.get<NodeCase>())) {
    item.context.begin_step(stored_text("multiplying in {}", type));
    const std::uint64_t wrong = GemmTrial(item, type).run();
    item.recorder.put_wrong("gemm_errors", wrong);
    if (wrong > 0) item.recorder.describe("gemm_errors", stored_text("the first were in {}", type));
  }
}
#endif

void plan_compute(CheckPlanner& planner, const NodeSweep& sweep) {
  Strings series{"gemm_errors"};
  const Strings types = types_to_multiply(sweep);
  for (const std::string& type : types) {
    series.insert(series.end(), {"gemm_" + type + "_burst", "gemm_" + type});
  }
  // Few GPUs have all the types.
  const auto usual_types = static_cast<double>(std::min<std::size_t>(types.size(), 7));
  planner.add(RankChoice::each_gpu, usual_types * (1.7 * sweep.gemm_s + 1.5), series).points += types.size();
}

Check compute_check(const NodeSweep& sweep) {
  return {.name = "compute",
          .metrics = built_in_metrics,
          .obstacle = without_a_gpu,
          .plan = [&](CheckPlanner& planner) { plan_compute(planner, sweep); },
          .measure = [](const CheckJob& item) { item.load(SHAKEDOWN_IF_CUDA(check_compute)); },
          .headlines = {"gemm_bf16"}};
}

const Registration compute_item(50, compute_check);

}  // namespace

}  // namespace shakedown
