// Looks for wrong arithmetic. A result that differs from the GPU's own others fails here, and analyze sets
// each GPU's usual results beside those of its like.
#include "bench/node/node.h"
#include "lib/core/clock.h"
#include "lib/core/hash.h"
#include "lib/core/process/process.h"

#ifdef SHAKEDOWN_CUDA
#include "lib/device/cublas/computations.h"
#endif

namespace shakedown {
namespace {

#ifdef SHAKEDOWN_CUDA
class CorruptionScreen {
 public:
  explicit CorruptionScreen(const CheckJob& item) : item_(item) {}

  void run() {
    // Products count three times, since the tensor cores do most of a model's arithmetic.
    const auto weight = [](const ComputationKind& kind) { return kind.kernel == "product" ? 3 : 1; };
    const std::vector<ComputationKind> kinds = computation_kinds();
    double weights = 0;
    for (const ComputationKind& kind : kinds) weights += weight(kind);
    const double duration_s = item_.job.parameters.at("corruption_s");
    const double slice_s = std::min(duration_s / 2, 20.0) / weights / input_ranges.size();
    const Stopwatch clock;
    // The first pass is always whole.
    for (std::size_t turn = 0; turn < kinds.size() || clock.seconds() < duration_s; ++turn) {
      const ComputationKind& kind = kinds[turn % kinds.size()];
      item_.context.begin_step(stored_text("computing {}", kind.name()));
      for (const InputRange range : input_ranges) compute(kind, range, weight(kind) * slice_s);
    }
    item_.recorder.put("corruption_duration", clock.seconds());
    record_hashes();
  }

 private:
  /// How often each hash came.
  using HashCounts = std::map<std::uint64_t, std::uint64_t>;

  void compute(const ComputationKind& kind, InputRange range, double seconds) {
    const Stopwatch clock;
    const Computation computation(stream_, kind, range, size_);
    if (!computation.is_possible()) return;
    HashCounts& counts = counts_[kind.name()][range];
    if (counts.empty()) algorithms_ += computation.algorithm();
    // Three results show which is the odd one.
    for (double repeats = 3, done = 0; repeats >= 1;) {
      item_.context.begin_operation();
      for (const std::uint64_t hash : computation.hashes(static_cast<std::size_t>(repeats))) ++counts[hash];
      done += std::floor(repeats);
      repeats = std::min((seconds / clock.seconds() - 1) * done, 1000.0);
    }
    if (counts.size() < 2 || has(unsteady_, kind.name())) return;
    // At once, so that it survives a crash.
    unsteady_.push_back(kind.name());
    item_.recorder.put_wrong("corruption_errors", 1);
    item_.context.store();
  }

  void record_hashes() const {
    std::uint64_t results = 0;
    std::uint64_t wrong = 0;
    std::string hashes;
    for (const auto& [name, by_range] : counts_) {
      std::uint64_t hash = 0;
      for (const auto& [range, counts] : by_range) {
        const auto& usual = *std::ranges::max_element(counts, {}, &HashCounts::value_type::second);
        for (const auto& [other, count] : counts) {
          results += count;
          if (other != usual.first) wrong += count;
        }
        hash = scramble(hash + usual.first);
      }
      hashes += fmt::format("{}={:016x}\n", name, hash);
    }
    Recorder& recorder = item_.recorder;
    recorder.put_wrong("corruption_errors", wrong - unsteady_.size(), {.iterations = results});
    recorder.data()["corruption_errors"]["wrong_in"] = unsteady_;
    if (wrong > 0) {
      recorder.describe("corruption_errors", stored_text("the same input gave different results in {}",
                                                         join_some(unsteady_, 3).english()));
    }
    put_hashes(item_,
               fmt::format("size {}, {}, algorithms {:08x}", size_, describe_computing_setup(),
                           std::hash<std::string>()(algorithms_) >> 32U),
               hashes);
  }

  const CheckJob& item_;
  int size_ = item_.job.parameters.get<NodeCase>().gemm_size;
  GemmStream stream_;
  std::map<std::string, std::map<InputRange, HashCounts>> counts_;
  std::string algorithms_;
  Strings unsteady_;
};

void screen_for_corruption(const CheckJob& item) { CorruptionScreen(item).run(); }
#endif

void measure_corruption(const CheckJob& item) {
  // cuBLAS is known to give wrong 16-bit and fp8 products there on Hopper, through no fault of the GPU.
  const std::string share = process_environment()["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"];
  if (share.empty() || parse_positive(share) >= 100)
    return item.load(SHAKEDOWN_IF_CUDA(screen_for_corruption));
  for (const std::string& series : item.job.series) {
    item.recorder.skip(series,
                       stored_text("it needs the whole GPU, so unset CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"));
  }
}

void plan_corruption(CheckPlanner& planner, const NodeSweep& sweep) {
  Case& planned = planner.add(RankChoice::each_gpu, sweep.corruption_s + 2,
                              {"corruption_duration", "corruption_errors", "corruption_vote"});
  planned.parameters["corruption_s"] = sweep.corruption_s;
  planned.points += 32;
  planned.text_bytes += 2 * kib;
  planned.fixed_s = sweep.corruption_s;
}

Check corruption_check(const NodeSweep& sweep) {
  return {.name = "corruption",
          .metrics = built_in_metrics,
          .obstacle = without_a_gpu,
          .plan = [&](CheckPlanner& planner) { plan_corruption(planner, sweep); },
          .measure = measure_corruption};
}

const Registration corruption_item(55, corruption_check);

}  // namespace

void put_hashes(const CheckJob& item, const std::string& setup, const std::string& hashes) {
  // The figure is for analyze to set.
  item.recorder.put("corruption_vote", 0);
  item.recorder.data()["corruption_vote"] = {{"kind", item.gpu.model + ", " + setup}, {"hashes", hashes}};
}

}  // namespace shakedown
