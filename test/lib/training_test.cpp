#include <numeric>
#include <set>

#include "bench/training/ppo.h"
#include "bench/training/rate_reader.h"
#include "bench/training/trainer.h"
#include "test/support/catch.h"

namespace shakedown {

namespace {

/// The first batch's loss, written out again in double precision.
double reference_loss(const Workload& workload, const std::vector<double>& parameters) {
  double total = 0;
  for (int row = 0; row < workload.batch; ++row) {
    const std::uint64_t sample = ppo::sample_for(0, row, workload.batch, workload.samples);
    std::vector<double> values(static_cast<std::size_t>(workload.inputs));
    for (std::size_t input = 0; input < values.size(); ++input) {
      values[input] = ppo::observation(workload.buffer_seed(), sample, static_cast<int>(input));
    }
    for (const Layer& layer : workload.layers()) {
      std::vector<double> next(static_cast<std::size_t>(layer.outputs));
      for (std::size_t unit = 0; unit < next.size(); ++unit) {
        const double* weights = &parameters[layer.weights + unit * static_cast<std::size_t>(layer.inputs)];
        next[unit] =
            std::inner_product(values.begin(), values.end(), weights, parameters[layer.biases + unit]);
        if (layer.outputs != ppo::outputs) next[unit] = std::max(next[unit], 0.0);
      }
      values = next;
    }
    const ppo::Experience known = ppo::experience(workload.buffer_seed(), sample, workload.inputs);
    std::vector<double> odds;
    for (unsigned action = 0; action < ppo::actions; ++action) {
      odds.push_back((known.valid >> action & 1U) != 0 ? std::exp(values[action]) : 0);
    }
    const double sum = std::accumulate(odds.begin(), odds.end(), 0.0);
    double entropy = 0;
    for (const double odd : odds) entropy -= odd > 0 ? odd / sum * std::log(odd / sum) : 0;
    const double ratio =
        odds[static_cast<std::size_t>(known.action)] / sum / std::exp(double{known.old_log_probability});
    total += -std::min(ratio * known.advantage, std::clamp(ratio, 0.8, 1.2) * known.advantage) +
             0.5 * std::pow(values.back() - known.discounted_return, 2) - 0.01 * entropy;
  }
  return total / workload.batch;
}

TEST_CASE("every gradient matches finite differences") {
  const Workload workload{.inputs = 5, .width = 8, .depth = 2, .samples = 100, .batch = 16, .bf16 = false};
  const auto trainer = make_cpu_trainer(workload);
  const std::vector<float> weights = trainer->weights();
  const std::vector<float> gradient = trainer->gradient();
  std::vector<double> parameters(weights.begin(), weights.end());
  CHECK(trainer->take_loss() == Approx(reference_loss(workload, parameters)).epsilon(1e-5));
  constexpr double step = 1e-7;
  for (std::size_t at = 0; at < parameters.size(); ++at) {
    parameters[at] = weights[at] + step;
    const double above = reference_loss(workload, parameters);
    parameters[at] = weights[at] - step;
    const double below = reference_loss(workload, parameters);
    parameters[at] = weights[at];
    REQUIRE(gradient[at] == Approx((above - below) / (2 * step)).epsilon(1e-4).margin(1e-6));
  }
  CHECK(std::count(gradient.begin(), gradient.end(), 0.0F) < std::ssize(gradient) / 3);
}

TEST_CASE("the loss falls, and a restart repeats it") {
  const auto trainer = make_cpu_trainer(
      {.inputs = 20, .width = 32, .samples = 512, .batch = 32, .bf16 = GENERATE(false, true)});
  const auto loss_of = [&](std::uint64_t steps) {
    trainer->train(steps);
    return trainer->take_loss();
  };
  const double first = loss_of(16);
  loss_of(400);
  CHECK(loss_of(16) < 0.3 * first);
  trainer->restart();
  CHECK(loss_of(16) == first);
}

TEST_CASE("Adam's first step moves each weight by the learning rate") {
  float weight = 1;
  float mean = 0;
  float square = 0;
  ppo::Adam(0.01F, 0).update(-3, weight, mean, square);
  CHECK(weight == Approx(1.01));
}

TEST_CASE("an epoch visits no sample twice, and the next has another order") {
  std::set<std::uint64_t> seen;
  for (std::uint64_t step = 0; step < 15; ++step) {
    for (int row = 0; row < 64; ++row) seen.insert(ppo::sample_for(step, row, 64, 1000));
  }
  CHECK(seen.size() == 15 * 64);
  CHECK(ppo::sample_for(0, 0, 64, 1000) != ppo::sample_for(15, 0, 64, 1000));
}

std::vector<double> rates_in(const std::string& pattern, const Strings& pieces) {
  RateReader reader(pattern);
  for (const std::string& piece : pieces) reader.read(piece, 0);
  std::vector<double> rates;
  for (const RateReader::Rate& rate : reader.rates()) rates.push_back(rate.it_per_s);
  return rates;
}

TEST_CASE("rates are read as tqdm prints them") {
  CHECK(
      rates_in(
          "", {"\r  0%| | 0/50 [00:00<?, ?it/s]\r 2%| | 1/50 [00:04<03:16,  4.00s/it]\r9/50 [00:05<00:01, 22",
               "8.50it/s, loss=1]\r\n", "[1.5kit/s]\n"}) == std::vector{0.25, 228.5, 1500.0});
  CHECK(rates_in("", {std::string(5'000'000, '7') + " 12.0it/s\n"}).size() == 1);
  CHECK(rates_in("sps=(\\S+)", {"sps=12.5\nsps=nan\nsps=-1\n3.0it/s\n"}) == std::vector{12.5});
  CHECK(rates_in("", {"1,234.5it/s\n12,5it/s\n"}) == std::vector{1234.5});
  CHECK_THROWS_WITH(RateReader("sps=\\d+"), says("no group"));
  CHECK_THROWS_WITH(RateReader("sps=(\\d+"), says("not a regular expression"));
}

TEST_CASE("a rate leaves out the warm-up, and what came after another process ended") {
  const std::vector<RateReader::Rate> rates{{1, 0}, {10, 1}, {10, 2}, {10, 3}, {50, 4}};
  CHECK(steady_rate(rates, 0.2, 0, 3.5).it_per_s == 10);
  CHECK(steady_rate(rates, 0.2, 0, 9).it_per_s == 20);
  CHECK_FALSE(steady_rate(rates, 0.2, 8, 9).within_window);
}

}  // namespace

}  // namespace shakedown
