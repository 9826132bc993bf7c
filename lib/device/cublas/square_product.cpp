#include "lib/device/cublas/square_product.h"

#include <map>

#include "lib/device/cuda/check_kernels.h"

namespace shakedown {

SquareProduct::Numbers SquareProduct::numbers_of(const std::string& type) {
  // The tolerances allow for the output's rounding, TF32's short mantissa and FP8's short accumulator.
  static const std::map<std::string, Numbers> by_type{
      {"fp64", {CUDA_R_64F, 8, CUDA_R_64F, 8, CUBLAS_COMPUTE_64F, 1e-11}},
      {"fp32", {CUDA_R_32F, 4, CUDA_R_32F, 4, CUBLAS_COMPUTE_32F, 1e-4}},
      {"tf32", {CUDA_R_32F, 4, CUDA_R_32F, 4, CUBLAS_COMPUTE_32F_FAST_TF32, 1e-2}},
      {"fp16", {CUDA_R_16F, 2, CUDA_R_16F, 2, CUBLAS_COMPUTE_32F, 2e-3}},
      {"bf16", {CUDA_R_16BF, 2, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F, 1e-2}},
      {"fp8", {CUDA_R_8F_E4M3, 1, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F, 0.15}},
      {"fp4", {fp4_type, 1, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F, 0.15}},
      {"int8", {CUDA_R_8I, 1, CUDA_R_32I, 4, CUBLAS_COMPUTE_32I, 0}}};
  return by_type.at(type);
}

SquareProduct::SquareProduct(const std::string& type, int size, std::uint64_t seed)
    : size_(size),
      numbers_(numbers_of(type)),
      count_(static_cast<std::uint64_t>(size) * static_cast<std::uint64_t>(size)) {
  if (numbers_.input == fp4_type) {
    if (!has_fp4_products()) return;
    // With every scale at 1, their layout does not matter.
    constexpr int one = 0x38;
    block_scales_ = allocate_on_gpu(count_ / 16);
    check_cuda(cudaMemsetAsync(block_scales_.get(), one, count_ / 16, stream()), "cudaMemsetAsync");
  }
  check_cuda(launch_fill_normal(a_.get(), numbers_.input, count_, seed, stream()), "filling a matrix");
  check_cuda(launch_fill_normal(b_.get(), numbers_.input, count_, seed + 1, stream()), "filling a matrix");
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
