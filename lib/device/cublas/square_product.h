#pragma once

#include <span>

#include "lib/device/cublas/gemm.h"
#include "lib/device/cublas/number_types.h"

namespace shakedown {

/// Products of two square matrices of normal random numbers, in one of `gemm_types()`.
class SquareProduct {
 public:
  /// A way to compute it: which operands are transposed, and one of cuBLASLt's algorithms for that.
  struct Method {
    std::size_t layout = 0;
    std::size_t algorithm = 0;
  };

  /// `stream` must outlive it.
  SquareProduct(const GemmStream& stream, const std::string& type, int size, std::uint64_t seed,
                Scales scales = {});

  /// None if the GPU lacks the type. The first is cuBLASLt's own choice.
  [[nodiscard]] std::vector<Method> methods() const;
  [[nodiscard]] std::string describe(const Method& method) const;
  [[nodiscard]] std::string algorithm_of(const Method& method) const {
    return gemms_[method.layout].describe(method.algorithm);
  }
  /// In the GPU's memory.
  [[nodiscard]] std::span<std::byte> result() const {
    return {static_cast<std::byte*>(product_.get()), count_ * numbers_.output_bytes};
  }
  [[nodiscard]] double teraflop() const { return 2e-12 * size_ * size_ * size_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  void enqueue(const Method& method) const {
    gemms_[method.layout].enqueue(a_.get(), b_.get(), product_.get(), method.algorithm);
  }
  /// Computes the product that later ones are compared with, and checks a sample of it against fp64.
  void set_reference(const Method& method);
  /// Compares the last product with the reference, bit for bit. It must have been made by the same method.
  void enqueue_comparison();
  /// Waits, and returns how many values were wrong since the last call.
  std::uint64_t take_wrong() { return wrong_.take(); }

 private:
  int size_;
  NumberType numbers_;
  std::uint64_t count_;
  const GemmStream& stream_;
  WrongCounter wrong_{stream()};
  DeviceMemory a_ = allocate_on_gpu(count_ * numbers_.input_bytes);
  DeviceMemory b_ = allocate_on_gpu(count_ * numbers_.input_bytes);
  DeviceMemory product_ = allocate_on_gpu(count_ * numbers_.output_bytes);
  DeviceMemory reference_ = allocate_on_gpu(count_ * numbers_.output_bytes);
  DeviceMemory block_scales_;
  std::vector<GemmProblem> problems_;
  std::vector<Gemm> gemms_;
};

}  // namespace shakedown
