#include "bench/node/node.h"
#include "lib/core/clock.h"

#ifdef SHAKEDOWN_CUDA
#include "lib/device/cublas/rotating_products.h"
#endif

namespace shakedown {

namespace {

/// A time series has at most this many points, so that a thousand hosts' fit in one file.
constexpr int max_stress_ticks = 120;

#ifdef SHAKEDOWN_CUDA
/// What the sensors showed over a stretch of time.
struct Stretch {
  Stopwatch clock;
  RotatingProducts::Work work;
  double looks = 0;
  double hottest_c = 0;
  double power_w = 0;
  double clock_mhz = 0;
  double capped = 0;
  double throttled = 0;

  void add(double temperature_c, double now_power_w, double now_clock_mhz,
           const std::optional<Throttling>& throttling) {
    ++looks;
    // One failed reading must not be lost among good ones.
    if (!std::isnan(hottest_c) && !(temperature_c <= hottest_c)) hottest_c = temperature_c;
    power_w += now_power_w;
    clock_mhz += now_clock_mhz;
    if (!throttling) {
      capped = throttled = unknown;
      return;
    }
    capped += throttling->power_cap ? 1 : 0;
    throttled += throttling->slowdowns.empty() ? 0 : 1;
  }
};

class Stress {
 public:
  explicit Stress(const CheckJob& item) : item_(item), products_(settings_.gemm_size, item.job.seed) {}

  void run() {
    if (products_.empty()) return item_.recorder.skip("stress", stored_text("this GPU has no bf16"));
    item_.context.begin_step(stored_text("under stress"));
    const double duration_s = settings_.stress_s;
    const double tick_s = std::max(duration_s / max_stress_ticks, 1.0);
    whole_ = tick_ = {};
    // The next batch is queued before the last is awaited, so the GPU never rests while sensors are read.
    products_.enqueue_batch();
    for (bool more = true; more;) {
      item_.context.begin_operation();
      more = whole_.clock.seconds() < duration_s;
      if (more) products_.enqueue_batch();
      look();
      const RotatingProducts::Work work = products_.await_batch();
      whole_.work += work;
      tick_.work += work;
      if (more && tick_.clock.seconds() >= tick_s) end_tick();
    }
    conclude();
  }

 private:
  void look() {
    if (item_.sensors == nullptr) return;
    const std::optional<Throttling> throttling = item_.sensors->throttling();
    const std::array readings{item_.read(Gauge::temperature_c), item_.read(Gauge::power_w),
                              item_.read(Gauge::sm_clock_mhz)};
    hottest_memory_c_ = std::fmax(hottest_memory_c_, item_.read(Gauge::memory_temperature_c));
    for (Stretch* stretch : {&whole_, &tick_}) {
      stretch->add(readings[0], readings[1], readings[2], throttling);
    }
    for (const std::string& reason : throttling ? throttling->slowdowns : Strings{}) {
      add_once(slowdowns_, reason);
    }
  }

  std::uint64_t take_wrong() {
    std::uint64_t total = 0;
    for (const auto& [type, wrong] : products_.take_wrong()) {
      total += wrong;
      item_.recorder.describe("stress_errors", stored_text("the first were in {}", type));
    }
    return total;
  }

  void end_tick() {
    Recorder& recorder = item_.recorder;
    const Stretch tick = std::exchange(tick_, {});
    recorder.put("tflops", tick.work.tflops());
    if (item_.sensors != nullptr) {
      recorder.put("temperature_c", tick.hottest_c);
      recorder.put("power_w", tick.power_w / tick.looks);
      recorder.put("sm_clock_mhz", tick.clock_mhz / tick.looks);
      recorder.put("power_cap_percent", 100 * tick.capped / tick.looks);
      recorder.put("throttled_percent", 100 * tick.throttled / tick.looks);
    }
    if (const std::uint64_t wrong = take_wrong(); wrong > 0) recorder.put_wrong("stress_errors", wrong);
    item_.context.store();
  }

  void conclude() {
    Recorder& recorder = item_.recorder;
    recorder.put("stress_tflops", whole_.work.tflops(),
                 {.iterations = static_cast<std::uint64_t>(whole_.work.products)});
    recorder.put("stress_duration", whole_.clock.seconds());
    recorder.put_wrong("stress_errors", take_wrong());
    item_.put_gauge("stress_memory_temperature", hottest_memory_c_);
    if (item_.sensors == nullptr) {
      for (const char* series : {"stress_temperature", "stress_power_cap", "stress_throttled"}) {
        recorder.skip(series, item_.no_sensors);
      }
      return;
    }
    recorder.put("stress_temperature", whole_.hottest_c);
    recorder.put("stress_power_cap", 100 * whole_.capped / whole_.looks);
    if (whole_.capped > 0) recorder.describe("stress_power_cap", "sw_power_cap");
    recorder.put("stress_throttled", 100 * whole_.throttled / whole_.looks);
    if (!slowdowns_.empty()) recorder.describe("stress_throttled", join(slowdowns_));
  }

  const CheckJob& item_;
  NodeCase settings_ = item_.job.parameters.get<NodeCase>();
  RotatingProducts products_;
  Stretch whole_;
  Stretch tick_;
  Strings slowdowns_;
  double hottest_memory_c_ = unknown;
};

void check_under_stress(const CheckJob& item) { Stress(item).run(); }
#endif

void plan_stress(CheckPlanner& planner, const NodeSweep& sweep) {
  Case& stress =
      planner.add(RankChoice::each_gpu, sweep.stress_s + 3,
                  {"stress_duration", "stress_errors", "stress_tflops", "stress_temperature",
                   "stress_power_cap", "stress_throttled", "temperature_c", "power_w", "sm_clock_mhz",
                   "tflops", "power_cap_percent", "throttled_percent", "stress_memory_temperature"});
  stress.points += 7 * (max_stress_ticks + 1);
  stress.fixed_s = sweep.stress_s;
}

void measure_stress(const CheckJob& item) {
  item.put_own_bound("stress_temperature", item.read(Gauge::temperature_limit_c));
  item.put_own_bound("stress_memory_temperature", item.read(Gauge::memory_temperature_limit_c));
  item.load(SHAKEDOWN_IF_CUDA(check_under_stress));
}

Check stress_check(const NodeSweep& sweep) {
  return {.name = "stress",
          .metrics = built_in_metrics,
          .obstacle = without_a_gpu,
          .plan = [&](CheckPlanner& planner) { plan_stress(planner, sweep); },
          .measure = measure_stress,
          .headlines = {"stress_tflops"}};
}

const Registration stress_item(90, stress_check);

}  // namespace

}  // namespace shakedown
