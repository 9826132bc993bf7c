#pragma once

#include "lib/core/owner.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

/// Keeps a GPU multiplying, beside whatever else it does.
class ProductLoad : Pinned {
 public:
  struct Tally {
    /// In bf16. Unknown if no product has finished.
    double tflops = unknown;
    std::uint64_t wrong = 0;
  };
  enum class Purpose {
    find_errors,  ///< Rotates through the types, and checks every product.
    mimic_a_job,  ///< Has only bf16, and checks a sample, since a check costs an eighth of the rate.
  };

  virtual ~ProductLoad() = default;
  /// Since the last call. Throws if the GPU has failed.
  virtual Tally take() = 0;
  /// Stops it.
  virtual Tally finish() = 0;
};

/// Of square matrices. Only workers call it, and only a build with CUDA has it.
std::unique_ptr<ProductLoad> start_products(const Job& job, int size, ProductLoad::Purpose purpose);
using ProductLoadMaker = decltype(&start_products);

}  // namespace shakedown
