#include <cuda.h>

#include "lib/core/units.h"
#include "lib/device/cuda/cuda_support.h"
#include "lib/device/cuda/platform.h"

namespace shakedown {

namespace {

class GpuLinkMemory final : public LinkMemory {
 public:
  GpuLinkMemory(std::string uuid, std::uint64_t bytes) : uuid_(std::move(uuid)), bytes_(bytes) {
    select_gpu(uuid_);
    // An allocation of this size has pages of its own, and only whole pages can be exported.
    memory_ = allocate_on_gpu(std::max(bytes, 2 * mib));
  }

  [[nodiscard]] std::byte* address() const override { return static_cast<std::byte*>(memory_.get()); }

  // Each may be called on a new thread.
  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    select_gpu(uuid_);
    check_cuda(cudaMemcpy(address() + offset, bytes.data(), bytes.size(), cudaMemcpyHostToDevice),
               "cudaMemcpy");
    check_cuda(cudaDeviceSynchronize(), "cudaMemcpy");
  }

  void read(std::uint64_t offset, std::span<std::byte> bytes) const override {
    select_gpu(uuid_);
    check_cuda(cudaMemcpy(bytes.data(), address() + offset, bytes.size(), cudaMemcpyDeviceToHost),
               "cudaMemcpy");
  }

  [[nodiscard]] Descriptor dma_buf() const override {
    select_gpu(uuid_);
    const auto export_range = reinterpret_cast<decltype(&cuMemGetHandleForAddressRange)>(
        driver_function("cuMemGetHandleForAddressRange"));
    int descriptor = -1;
    if (export_range == nullptr || export_range(&descriptor, reinterpret_cast<CUdeviceptr>(address()), bytes_,
                                                CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0) != CUDA_SUCCESS) {
      return {};
    }
    return Descriptor(descriptor);
  }

 private:
  std::string uuid_;
  std::uint64_t bytes_;
  DeviceMemory memory_;
};

}  // namespace

std::unique_ptr<LinkMemory> make_gpu_link_memory(const std::string& gpu_uuid, std::uint64_t bytes) {
  return std::make_unique<GpuLinkMemory>(gpu_uuid, bytes);
}

}  // namespace shakedown
