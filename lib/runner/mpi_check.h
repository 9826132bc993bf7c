#pragma once

#include <mpi.h>

#include <array>
#include <string_view>

#include "lib/core/error.h"

namespace shakedown {

inline void check_mpi(int code, std::string_view call) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Error("{} failed: {}", call, text.data());
}

}  // namespace shakedown
