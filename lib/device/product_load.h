#pragma once

#include "lib/core/owner.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

/// Keeps a GPU multiplying, beside whatever else it does.
class ProductLoad : Pinned {
 public:
  struct Tally {
    /// Unknown if no product has finished.
    double tflops = unknown;
    std::uint64_t wrong = 0;
  };
  /// Comparing every product with the first costs about an eighth of the rate.
  enum class Compares { every_product, a_sample };

  virtual ~ProductLoad() = default;
  /// Since the last call. Throws if the GPU has failed.
  virtual Tally take() = 0;
  /// Stops it.
  virtual Tally finish() = 0;
};

/// Of square bf16 matrices. Only workers call it, and only a build with CUDA has it.
std::unique_ptr<ProductLoad> start_products(const Job& job, int size, ProductLoad::Compares compares);
using ProductLoadMaker = decltype(&start_products);

}  // namespace shakedown
