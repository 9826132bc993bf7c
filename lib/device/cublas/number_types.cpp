#include "lib/device/cublas/number_types.h"

#include <map>

namespace shakedown {

const NumberType& number_type(const std::string& name) {
  // The tolerances allow for the output's rounding, TF32's short mantissa and FP8's short accumulator.
  static const std::map<std::string, NumberType> by_name{
      {"fp64", {CUDA_R_64F, 8, CUDA_R_64F, 8, CUBLAS_COMPUTE_64F, 1e-11, {-500, 28}}},
      {"fp32", {CUDA_R_32F, 4, CUDA_R_32F, 4, CUBLAS_COMPUTE_32F, 1e-4, {-55, 28}}},
      {"tf32", {CUDA_R_32F, 4, CUDA_R_32F, 4, CUBLAS_COMPUTE_32F_FAST_TF32, 1e-2, {-55, 28}}},
      {"fp16", {CUDA_R_16F, 2, CUDA_R_16F, 2, CUBLAS_COMPUTE_32F, 2e-3, {-8, 3}}},
      {"bf16", {CUDA_R_16BF, 2, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F, 1e-2, {-55, 28}}},
      {"fp8", {CUDA_R_8F_E4M3, 1, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F, 0.15, {-5, 6}}},
      {"fp4", {fp4_type, 1, CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F, 0.15, {-1, 1}}},
      {"int8", {CUDA_R_8I, 1, CUDA_R_32I, 4, CUBLAS_COMPUTE_32I, 0, {-3, 2}}}};
  return by_name.at(name);
}

}  // namespace shakedown
