#pragma once

#include <deque>
#include <map>

#include "lib/device/cublas/square_product.h"

namespace shakedown {

/// Products in bf16 for half of the time, and in the GPU's other types by turns for the rest, since a GPU can
/// be wrong in one type alone. Each is compared with a checked one.
///
/// All types pass within some milliseconds, and each product takes about as long as one in bf16. So the power
/// is steady, and other work on the GPU never waits long.
class RotatingProducts : Pinned {
 public:
  /// Of the products in bf16 alone, with their comparisons.
  struct Work {
    double products = 0;
    double teraflop = 0;
    double seconds = 0;

    Work& operator+=(const Work& more);
    [[nodiscard]] double tflops() const { return teraflop / seconds; }
  };

  /// `size` is that of the matrices in bf16.
  RotatingProducts(int size, std::uint64_t seed);

  /// The GPU has no bf16.
  [[nodiscard]] bool empty() const { return others_.empty(); }
  /// About 50 ms of products.
  void enqueue_batch();
  /// For the oldest batch that has not been awaited.
  Work await_batch();
  /// Waits for all batches. Returns how many values were wrong since the last call, for each type that had
  /// any.
  std::map<std::string, std::uint64_t> take_wrong();

 private:
  GemmStream stream_;
  SquareProduct bf16_;
  std::map<std::string, SquareProduct> others_;
  int turns_ = 1;
  /// In each turn, an event before the products in bf16 and one after them; and one at the batch's end.
  std::deque<std::vector<CudaEvent>> batches_;
};

}  // namespace shakedown
