#include <mutex>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/device/cublas/rotating_products.h"
#include "lib/device/product_load.h"

namespace shakedown {
namespace {

struct ProductBatch {
  RotatingProducts::Work work;
  std::uint64_t wrong = 0;
};
using Multiply = std::function<ProductBatch()>;

Multiply in_every_type(const Job& job, int size) {
  const auto products = std::make_shared<RotatingProducts>(size, job.seed);
  if (products->empty()) throw Error("this GPU has no bf16");
  return [products] {
    products->enqueue_batch();
    ProductBatch batch{products->await_batch()};
    for (const auto& [type, wrong] : products->take_wrong()) batch.wrong += wrong;
    return batch;
  };
}

Multiply in_bf16(const Job& job, int size) {
  const auto stream = std::make_shared<GemmStream>();
  const auto product = std::make_shared<SquareProduct>(*stream, "bf16", size, job.seed);
  if (product->methods().empty()) throw Error("this GPU has no bf16");
  product->set_reference({});
  return [stream, product] {
    constexpr int count = 16;
    const Stopwatch clock;
    for (int made = 0; made < count; ++made) product->enqueue({});
    product->enqueue_comparison();
    const std::uint64_t wrong = product->take_wrong();
    return ProductBatch{{count, count * product->teraflop(), clock.seconds()}, wrong};
  };
}

/// On a thread of its own, so that the GPU stays hot while its rank waits for a slow partner.
class CudaProducts final : public ProductLoad {
 public:
  CudaProducts(const Job& job, Multiply next_batch) : next_batch_(std::move(next_batch)) {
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
    const ProductBatch taken = std::exchange(since_taken_, {});
    return {taken.work.seconds > 0 ? taken.work.tflops() : unknown, taken.wrong};
  }

  Tally finish() override {
    thread_ = {};
    return take();
  }

 private:
  void multiply() {
    const ProductBatch batch = next_batch_();
    const std::scoped_lock lock(mutex_);
    since_taken_.work += batch.work;
    since_taken_.wrong += batch.wrong;
  }

  Multiply next_batch_;
  std::mutex mutex_;
  ProductBatch since_taken_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<ProductLoad> start_products(const Job& job, int size, ProductLoad::Purpose purpose) {
  return std::make_unique<CudaProducts>(
      job, purpose == ProductLoad::Purpose::find_errors ? in_every_type(job, size) : in_bf16(job, size));
}

}  // namespace shakedown
