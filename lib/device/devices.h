#pragma once

#include <span>

#include "lib/cluster/cluster.h"
#include "lib/cluster/probe/sensors.h"
#include "lib/core/error.h"
#include "lib/core/files/file.h"

namespace shakedown {

/// Memory that an adapter can be given, on the host or on a GPU.
class LinkMemory {
 public:
  virtual ~LinkMemory() = default;

  /// Aligned to a page.
  [[nodiscard]] virtual std::byte* address() const = 0;
  virtual void write(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(std::uint64_t offset, std::span<std::byte> bytes) const = 0;
  /// Its dma-buf, if it is GPU memory and the driver can export one. `over_pcie` passes by NVLink-C2C.
  [[nodiscard]] virtual Descriptor dma_buf(bool over_pcie) const = 0;
};

using GpuMemoryMaker = std::unique_ptr<LinkMemory> (*)(const std::string& gpu_uuid, std::uint64_t bytes);

/// A SensorOpener. NVML is loaded at run time, so that the program starts on a host with no driver.
std::unique_ptr<Sensors> open_nvml(const std::string& gpu_uuid);

// These two touch CUDA, so only workers call them.
/// Adds the GPUs that this process can see, and the versions of CUDA and NCCL. Creates no context.
void find_cuda_gpus(Host& host);
std::unique_ptr<LinkMemory> make_gpu_link_memory(const std::string& gpu_uuid, std::uint64_t bytes);

/// Becomes a pointer to a function of any type, which throws.
struct WithoutCuda {
  template <typename Result, typename... Args>
  using Function = Result (*)(Args...);

  template <typename Result, typename... Args>
  operator Function<Result, Args...>() const {
    return [](Args...) -> Result { throw Error(Message::stored(built_without_cuda())); };
  }
};

/// Names a function that only a build with CUDA has.
#ifdef SHAKEDOWN_CUDA
#define SHAKEDOWN_IF_CUDA(function) function
#else
#define SHAKEDOWN_IF_CUDA(function) ::shakedown::WithoutCuda()
#endif

}  // namespace shakedown
