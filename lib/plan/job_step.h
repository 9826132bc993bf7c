#pragma once

#include "lib/core/json.h"
#include "lib/core/units.h"
#include "lib/model/training_job.h"

// What the plan of a workload stores, for its workers and for `analyze`.

namespace shakedown {

/// The variant of all its cases. Their labels name the patterns.
inline constexpr const char* workload_variant = "workload";
/// The case in which all patterns run at once. Its parameters are the JobStep.
inline constexpr const char* layer_test = "layer_traffic";

/// What each rank notes of a collective beside matrix products.
namespace overlap_figure {
inline constexpr const char* time_us = "time_beside_products_us";
inline constexpr const char* tflops_alone = "tflops_alone";
inline constexpr const char* tflops_beside = "tflops_beside";
}  // namespace overlap_figure

/// One collective of one kind of parallelism. Its groups are dealt as a Tiling deals them.
struct JobPattern {
  std::string name;
  std::string test;
  int members = 1;
  int stride = 1;
  /// As the job sends it, and as it is measured.
  std::uint64_t full_bytes = 0;
  std::uint64_t bytes = 0;
  int element_bytes = 2;
  /// How often it runs for one microbatch, forward and back: in each layer, and in a whole stage.
  int per_layer = 0;
  int per_stage = 0;
  /// The products wait for it.
  bool blocks = false;

  [[nodiscard]] int in_the_layer_case() const { return per_layer > 0 ? per_layer : per_stage; }
};

/// One training step on a given number of ranks.
struct JobStep {
  std::string workload;
  int tensor = 1;
  int pipeline = 1;
  int data = 1;
  int expert = 1;
  int tokens = 0;
  int microbatches = 1;
  /// Of one rank's products for one microbatch.
  double teraflop = 0;
  /// Of a square product with as many operations as the layer's largest.
  int product_size = 0;
  /// What the sizes were divided by, to fit.
  std::uint64_t divisor = 1;
  /// The patterns cannot run at once: on MPI, or where so many ranks share a GPU that their kernels would not
  /// fit.
  bool in_turns = false;
  std::vector<JobPattern> patterns;

  /// "tensor 8 x pipeline 1 x data 2".
  [[nodiscard]] Message layout() const;
};

SHAKEDOWN_DECLARE_JSON(JobPattern);
SHAKEDOWN_DECLARE_JSON(JobStep);

/// At full size. Throws, with the reason, if the layout does not divide the ranks.
JobStep step_of(const TrainingJob& job, const Shape& cluster);

/// That of each of a pattern's groups. Throws if they would lie unequally on the hosts.
Shape shape_of(const JobPattern& pattern, int ranks_per_host);

}  // namespace shakedown
