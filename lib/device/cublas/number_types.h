#pragma once

#include <cublasLt.h>

#include <string>

#include "lib/device/cuda/check_kernels.h"

namespace shakedown {

/// How the products of one of `gemm_types()` are stored and computed.
struct NumberType {
  cudaDataType input;
  std::uint64_t input_bytes;
  cudaDataType output;
  std::uint64_t output_bytes;
  cublasComputeType_t compute;
  /// The error that a product may have, as a share.
  double tolerance;
  /// How far normal numbers can be scaled, so that their products neither vanish nor overflow.
  Scales reach;
};

const NumberType& number_type(const std::string& name);

}  // namespace shakedown
