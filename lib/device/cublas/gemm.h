#pragma once

#include <cublasLt.h>

#include <vector>

#include "lib/device/cuda/cuda_support.h"

namespace shakedown {

/// C = op(A) op(B), column-major, with C of m rows and n columns.
struct GemmProblem {
  int m = 0;
  int n = 0;
  int k = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  cudaDataType input = CUDA_R_32F;
  cudaDataType output = CUDA_R_32F;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  /// Of the output's type, for an epilogue that adds one.
  const void* bias = nullptr;
  /// For four-bit inputs: the scales that both operands use, a byte in UE4M3 for every 16 elements.
  const void* block_scales = nullptr;
};

/// Whether this build and the current GPU can multiply four-bit numbers.
bool has_fp4_products();

/// cuBLASLt on one stream, with a workspace that is that stream's alone.
class GemmStream {
 public:
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;

  GemmStream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  void wait() const { check_cuda(cudaStreamSynchronize(get()), "work on the GPU"); }

 private:
  friend class Gemm;

  CudaStream stream_ = make_stream();
  DeviceMemory workspace_ = allocate_on_gpu(workspace_bytes);
  Owner<cublasLtHandle_t, cublasLtDestroy> handle_;
};

/// One product, with the algorithms that cuBLASLt offers for it.
class Gemm {
 public:
  /// `stream` must outlive it.
  Gemm(const GemmStream& stream, const GemmProblem& problem, int most_algorithms = 1);

  /// None if this GPU cannot do the product. The first is cuBLASLt's own choice.
  [[nodiscard]] std::size_t algorithms() const { return algorithms_.size(); }
  /// The numbers of its kernel, its tile, its split along k and its stages.
  [[nodiscard]] std::string describe(std::size_t algorithm) const;
  void enqueue(const void* a, const void* b, void* c, std::size_t algorithm = 0) const;

 private:
  using Layout = Owner<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  static Layout layout_of(cudaDataType type, int rows, int columns);

  const GemmStream* stream_;
  cudaDataType scale_type_;
  Owner<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> description_;
  Layout a_;
  Layout b_;
  Layout c_;
  std::vector<cublasLtMatmulHeuristicResult_t> algorithms_;
};

}  // namespace shakedown
