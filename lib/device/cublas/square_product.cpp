#include "lib/device/cublas/square_product.h"

namespace shakedown {

SquareProduct::SquareProduct(const GemmStream& stream, const std::string& type, int size, std::uint64_t seed,
                             Scales scales)
    : size_(size),
      numbers_(number_type(type)),
      count_(static_cast<std::uint64_t>(size) * static_cast<std::uint64_t>(size)),
      stream_(stream) {
  if (numbers_.input == fp4_type) {
    if (!has_fp4_products()) return;
    // With every scale at 1, their layout does not matter.
    constexpr int one = 0x38;
    block_scales_ = allocate_on_gpu(count_ / 16);
    check_cuda(cudaMemsetAsync(block_scales_.get(), one, count_ / 16, stream.get()), "cudaMemsetAsync");
  }
  check_cuda(launch_fill_normal(a_.get(), numbers_.input, count_, seed, stream.get(), scales),
             "filling a matrix");
  check_cuda(launch_fill_normal(b_.get(), numbers_.input, count_, seed + 1, stream.get(), scales),
             "filling a matrix");
  for (const auto& [transpose_a, transpose_b] : {std::pair{true, false}, {false, false}, {false, true}}) {
    // Tensor cores take numbers of 8 bits and fewer only in the first layout.
    if (numbers_.input_bytes == 1 && !transpose_a) break;
    problems_.push_back(
        {size, size, size, transpose_a, transpose_b, numbers_.input, numbers_.output, numbers_.compute});
    problems_.back().block_scales = block_scales_.get();
    gemms_.emplace_back(stream_, problems_.back(), numbers_.input_bytes > 2 ? 4 : 12);
  }
}

std::vector<SquareProduct::Method> SquareProduct::methods() const {
  std::vector<Method> all;
  for (std::size_t layout = 0; layout < gemms_.size(); ++layout) {
    for (std::size_t algorithm = 0; algorithm < gemms_[layout].algorithms(); ++algorithm) {
      all.push_back({layout, algorithm});
    }
  }
  return all;
}

std::string SquareProduct::describe(const Method& method) const {
  const GemmProblem& problem = problems_[method.layout];
  return fmt::format("{0}x{0}x{0} {1}{2}", size_, problem.transpose_a ? 'T' : 'N',
                     problem.transpose_b ? 'T' : 'N');
}

void SquareProduct::set_reference(const Method& method) {
  const GemmProblem& problem = problems_[method.layout];
  // Not a number in any of the floating types.
  for (void* matrix : {reference_.get(), product_.get()}) {
    check_cuda(cudaMemsetAsync(matrix, 0xff, count_ * numbers_.output_bytes, stream()), "cudaMemsetAsync");
  }
  gemms_[method.layout].enqueue(a_.get(), b_.get(), reference_.get(), method.algorithm);
  check_cuda(launch_check_product({a_.get(), b_.get(), reference_.get(), size_, problem.transpose_a,
                                   problem.transpose_b, numbers_.input, numbers_.output, numbers_.tolerance},
                                  wrong_.get(), stream()),
             "checking a product");
}

void SquareProduct::enqueue_comparison() {
  check_cuda(launch_compare_and_spoil(product_.get(), reference_.get(), count_ * numbers_.output_bytes,
                                      wrong_.get(), stream()),
             "comparing products");
}

}  // namespace shakedown
