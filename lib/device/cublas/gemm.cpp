#include "lib/device/cublas/gemm.h"

namespace shakedown {

namespace {

void check_cublas(cublasStatus_t status, std::string_view call) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error("{} failed: {}", call, cublasLtGetStatusString(status));
}

template <typename Owned, typename Create>
Owned make_cublas(std::string_view call, Create create) {
  typename Owned::pointer handle = nullptr;
  check_cublas(create(&handle), call);
  return Owned(handle);
}

template <typename Value>
void set_attribute(cublasLtMatmulDesc_t description, cublasLtMatmulDescAttributes_t name, Value value) {
  check_cublas(
      cublasLtMatmulDescSetAttribute(description, name, static_cast<const void*>(&value), sizeof(Value)),
      "describing a product");
}

template <typename Value>
void prefer(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t name, Value value) {
  check_cublas(cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof value),
               "describing a product");
}

cudaDataType scale_type_of(cublasComputeType_t compute) {
  if (compute == CUBLAS_COMPUTE_64F) return CUDA_R_64F;
  return compute == CUBLAS_COMPUTE_32I ? CUDA_R_32I : CUDA_R_32F;
}

}  // namespace

bool has_fp4_products() {
  return CUDART_VERSION >= 12080 && attribute_of_gpu(cudaDevAttrComputeCapabilityMajor) >= 10;
}

GemmStream::GemmStream() : handle_(make_cublas<decltype(handle_)>("cublasLtCreate", cublasLtCreate)) {}

Gemm::Gemm(const GemmStream& stream, const GemmProblem& problem, int most_algorithms)
    : stream_(&stream),
      scale_type_(scale_type_of(problem.compute)),
      description_(make_cublas<decltype(description_)>(
          "describing a product",
          [&](auto* out) { return cublasLtMatmulDescCreate(out, problem.compute, scale_type_); })),
      a_(problem.transpose_a ? layout_of(problem.input, problem.k, problem.m)
                             : layout_of(problem.input, problem.m, problem.k)),
      b_(problem.transpose_b ? layout_of(problem.input, problem.n, problem.k)
                             : layout_of(problem.input, problem.k, problem.n)),
      c_(layout_of(problem.output, problem.m, problem.n)),
      algorithms_(static_cast<std::size_t>(most_algorithms)) {
  cublasLtMatmulDesc_t description = description_.get();
  set_attribute(description, CUBLASLT_MATMUL_DESC_TRANSA, problem.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
  set_attribute(description, CUBLASLT_MATMUL_DESC_TRANSB, problem.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
  set_attribute(description, CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
  if (problem.bias != nullptr) set_attribute(description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, problem.bias);
#if CUDART_VERSION >= 12080
  if (problem.block_scales != nullptr) {
    for (const auto mode : {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE})
      set_attribute(description, mode, std::int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3});
    for (const auto scales : {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER})
      set_attribute(description, scales, problem.block_scales);
  }
#endif
  // The datasheets' FP8 rate is with this.
  if (problem.input == CUDA_R_8F_E4M3) {
    set_attribute(description, CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
  }

  const auto preference = make_cublas<Owner<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>>(
      "describing a product", cublasLtMatmulPreferenceCreate);
  prefer(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
         std::uint64_t{GemmStream::workspace_bytes});
  // Partial sums are then added in full precision and in a fixed order, so a product repeats bit for bit.
  prefer(preference.get(), CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  int found = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(stream.handle_.get(), description, a_.get(), b_.get(), c_.get(),
                                     c_.get(), preference.get(), most_algorithms, algorithms_.data(), &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_cublas(status, "cublasLtMatmulAlgoGetHeuristic");
  algorithms_.resize(static_cast<std::size_t>(found));
}

Gemm::Layout Gemm::layout_of(cudaDataType type, int rows, int columns) {
  return make_cublas<Layout>("describing a matrix", [&](auto* out) {
    return cublasLtMatrixLayoutCreate(out, type, static_cast<std::uint64_t>(rows),
                                      static_cast<std::uint64_t>(columns), rows);
  });
}

std::string Gemm::describe(std::size_t algorithm) const {
  std::string text;
  for (const auto name : {CUBLASLT_ALGO_CONFIG_ID, CUBLASLT_ALGO_CONFIG_TILE_ID,
                          CUBLASLT_ALGO_CONFIG_SPLITK_NUM, CUBLASLT_ALGO_CONFIG_STAGES_ID}) {
    std::uint32_t value = 0;
    check_cublas(cublasLtMatmulAlgoConfigGetAttribute(&algorithms_.at(algorithm).algo, name, &value,
                                                      sizeof value, nullptr),
                 "cublasLtMatmulAlgoConfigGetAttribute");
    text += fmt::format("{} ", value);
  }
  return text;
}

void Gemm::enqueue(const void* a, const void* b, void* c, std::size_t algorithm) const {
  static constexpr double one_fp64 = 1;
  static constexpr float one_fp32 = 1;
  static constexpr std::int32_t one_int = 1;
  // Zero in all three types.
  static constexpr std::uint64_t zero = 0;
  const void* one = &one_fp32;
  if (scale_type_ == CUDA_R_64F) one = &one_fp64;
  if (scale_type_ == CUDA_R_32I) one = &one_int;
  if (algorithms_.empty()) throw Error("cuBLASLt has no algorithm for this product on this GPU");
  check_cublas(cublasLtMatmul(stream_->handle_.get(), description_.get(), one, a, a_.get(), b, b_.get(),
                              &zero, c, c_.get(), c, c_.get(), &algorithms_.at(algorithm).algo,
                              stream_->workspace_.get(), GemmStream::workspace_bytes, stream_->get()),
               "cublasLtMatmul");
}

}  // namespace shakedown
