#include "lib/device/cublas/rotating_products.h"

#include <cmath>

#include "lib/model/metric.h"

namespace shakedown {
namespace {

double product_seconds(const SquareProduct& product) {
  return seconds_each(product.stream(), 2, [&] { product.enqueue({}); });
}

void enqueue_checked(SquareProduct& product) {
  product.enqueue({});
  product.enqueue_comparison();
}

}  // namespace

RotatingProducts::Work& RotatingProducts::Work::operator+=(const Work& more) {
  products += more.products;
  teraflop += more.teraflop;
  seconds += more.seconds;
  return *this;
}

RotatingProducts::RotatingProducts(int size, std::uint64_t seed) : bf16_(stream_, "bf16", size, seed) {
  if (bf16_.methods().empty()) return;
  bf16_.set_reference({});
  const double each_s = product_seconds(bf16_);
  // Larger ones would only take memory.
  const int largest = std::min(size, 8192);
  const int trial_size = std::min(size, 2048);
  for (const std::string& type : gemm_types()) {
    if (type == "bf16") continue;
    const SquareProduct trial(stream_, type, trial_size, seed);
    if (trial.methods().empty()) continue;
    const auto fitting = static_cast<int>(trial_size * std::cbrt(each_s / product_seconds(trial)));
    others_.try_emplace(type, stream_, type, std::clamp(fitting / 256 * 256, 128, largest), seed)
        .first->second.set_reference({});
  }
  turns_ = std::clamp(static_cast<int>(0.05 / (2 * each_s * static_cast<double>(others_.size()))), 1, 16);
}

void RotatingProducts::enqueue_batch() {
  std::vector<CudaEvent>& marks = batches_.emplace_back();
  const auto mark = [&] { record(marks.emplace_back(make_event()), stream_.get()); };
  for (int turn = 0; turn < turns_; ++turn) {
    mark();
    for (std::size_t product = 0; product < others_.size(); ++product) enqueue_checked(bf16_);
    mark();
    for (auto& [type, product] : others_) enqueue_checked(product);
  }
  mark();
}

RotatingProducts::Work RotatingProducts::await_batch() {
  const std::vector<CudaEvent> marks = std::move(batches_.front());
  batches_.pop_front();
  await(marks.back());
  const auto products = static_cast<double>(others_.size());
  Work work;
  for (std::size_t end = 1; end < marks.size(); end += 2)
    work += {products, products * bf16_.teraflop(), seconds_between(marks[end - 1], marks[end])};
  return work;
}

std::map<std::string, std::uint64_t> RotatingProducts::take_wrong() {
  std::map<std::string, std::uint64_t> wrong{{"bf16", bf16_.take_wrong()}};
  for (auto& [type, product] : others_) wrong[type] = product.take_wrong();
  std::erase_if(wrong, [](const auto& count) { return count.second == 0; });
  return wrong;
}

}  // namespace shakedown
