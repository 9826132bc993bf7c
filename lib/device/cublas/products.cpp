#include <mutex>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/device/cublas/square_product.h"
#include "lib/device/product_load.h"

namespace shakedown {
namespace {

/// On a thread of its own, so that the GPU stays hot while its rank waits for a slow partner.
class CudaProducts final : public ProductLoad {
 public:
  CudaProducts(const Job& job, int size, Compares compares)
      : product_("bf16", size, job.seed), compares_(compares) {
    if (product_.methods().empty()) throw Error("this GPU has no bf16");
    product_.set_reference(method_);
    multiply();
    thread_ = std::jthread([this, uuid = job.gpu_uuid](const std::stop_token& stop) {
      try {
        select_gpu(uuid);
        while (!stop.stop_requested()) multiply();
      } catch (const Error&) {
        const std::scoped_lock lock(mutex_);
        failure_ = std::current_exception();
      }
    });
  }

  Tally take() override {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    const Tally tally{seconds_ > 0 ? teraflop_ / seconds_ : unknown, std::exchange(wrong_, 0)};
    teraflop_ = seconds_ = 0;
    return tally;
  }

  Tally finish() override {
    thread_ = {};
    return take();
  }

 private:
  void multiply() {
    constexpr int batch = 16;
    const Stopwatch clock;
    for (int product = 0; product < batch; ++product) {
      product_.enqueue(method_);
      if (compares_ == Compares::every_product || product == batch - 1) product_.enqueue_comparison();
    }
    const std::uint64_t wrong = product_.take_wrong();
    const std::scoped_lock lock(mutex_);
    seconds_ += clock.seconds();
    teraflop_ += batch * product_.teraflop();
    wrong_ += wrong;
  }

  SquareProduct product_;
  Compares compares_;
  /// cuBLASLt's own choice.
  SquareProduct::Method method_;
  std::mutex mutex_;
  double seconds_ = 0;
  double teraflop_ = 0;
  std::uint64_t wrong_ = 0;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<ProductLoad> start_products(const Job& job, int size, ProductLoad::Compares compares) {
  return std::make_unique<CudaProducts>(job, size, compares);
}

}  // namespace shakedown
