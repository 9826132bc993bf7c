#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "lib/core/error.h"

namespace shakedown {

inline void check_cuda(cudaError_t code, std::string_view call) {
  if (code != cudaSuccess) throw Error("{} failed: {}", call, cudaGetErrorString(code));
}

/// Owns a handle. A failure to release it is dropped: the worker is ending, or the next call reports it.
template <auto Release>
struct Releaser {
  template <typename Handle>
  void operator()(Handle handle) const {
    static_cast<void>(Release(handle));
  }
};
template <typename Handle, auto Release>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using CudaStream = Owner<cudaStream_t, cudaStreamDestroy>;
using CudaEvent = Owner<cudaEvent_t, cudaEventDestroy>;
using DeviceMemory = Owner<void*, cudaFree>;
using PinnedMemory = Owner<void*, cudaFreeHost>;

/// Calls `create(&handle)` and owns the result.
template <typename Owned, typename Create>
Owned make_cuda(std::string_view call, Create create) {
  typename Owned::pointer handle = nullptr;
  check_cuda(create(&handle), call);
  return Owned(handle);
}

/// By UUID, since CUDA_VISIBLE_DEVICES renumbers devices.
void select_gpu(const std::string& uuid);

}  // namespace shakedown
