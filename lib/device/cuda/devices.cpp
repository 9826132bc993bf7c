#include "lib/device/devices.h"

#include <cuda.h>
#include <nccl.h>

#include "lib/core/units.h"
#include "lib/device/cuda/cuda_support.h"

namespace shakedown {
namespace {

int device_count() {
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  if (int driver = 0;
      code == cudaErrorInsufficientDriver && cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0) {
    throw Error("no NVIDIA driver is loaded");
  }
  if (code == cudaErrorSystemNotReady)
    throw Error("cudaGetDeviceCount failed: {}; is nvidia-fabricmanager running?", cudaGetErrorString(code));
  check_cuda(code, "cudaGetDeviceCount");
  return count;
}

Gpu describe_device(int device) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  Gpu gpu;
  gpu.uuid = "GPU";
  int index = 0;
  for (const char byte : properties.uuid.bytes) {
    const bool dash = index == 0 || index == 4 || index == 6 || index == 8 || index == 10;
    gpu.uuid += fmt::format("{}{:02x}", dash ? "-" : "", static_cast<unsigned char>(byte));
    ++index;
  }
  gpu.name = static_cast<const char*>(properties.name);
  gpu.pci_bus_id = fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                               properties.pciDeviceID);
  gpu.memory_bytes = properties.totalGlobalMem;
  return gpu;
}

/// -1 if there is none.
int device_with(const std::string& uuid) {
  int device = device_count() - 1;
  while (device >= 0 && describe_device(device).uuid != uuid) --device;
  return device;
}

/// The runtime has no name for this attribute.
std::string dma_buf_support() {
  const auto query =
      reinterpret_cast<decltype(&cuDeviceGetAttribute)>(driver_function("cuDeviceGetAttribute"));
  int supported = 0;
  if (query == nullptr || query(&supported, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, 0) != CUDA_SUCCESS) {
    return "unknown";
  }
  return supported != 0 ? "supported" : "not supported";
}

std::string cuda_version(cudaError_t (*query)(int*)) {
  int version = 0;
  check_cuda(query(&version), "asking for CUDA's version");
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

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

  [[nodiscard]] Descriptor dma_buf(bool over_pcie) const override {
    // CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE, which toolkits before 12.8 lack.
    const unsigned flags = over_pcie ? 1 : 0;
    select_gpu(uuid_);
    const auto export_range = reinterpret_cast<decltype(&cuMemGetHandleForAddressRange)>(
        driver_function("cuMemGetHandleForAddressRange"));
    int descriptor = -1;
    if (export_range == nullptr || export_range(&descriptor, reinterpret_cast<CUdeviceptr>(address()), bytes_,
                                                CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, flags) != CUDA_SUCCESS) {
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

void find_cuda_gpus(Host& host) {
  if (int version = 0; ncclGetVersion(&version) == ncclSuccess) {
    host.facts["nccl"] = fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
  }
  const int count = device_count();
  host.facts["cuda_driver"] = cuda_version(cudaDriverGetVersion);
  host.facts["dma_buf"] = dma_buf_support();
#if CUDART_VERSION >= 12030
  if (int on = 0; cudaDeviceGetAttribute(&on, cudaDevAttrMpsEnabled, 0) == cudaSuccess && on != 0)
    host.facts["mps"] = "on";
#endif
  host.facts["cuda_runtime"] = cuda_version(cudaRuntimeGetVersion);
  for (int device = 0; device < count; ++device) host.gpus.push_back(describe_device(device));
  add_sensor_facts(host, open_nvml);
}

int select_gpu(const std::string& uuid) {
  if (uuid.empty()) throw Error("its host has no GPU for this rank");
  const int device = device_with(uuid);
  if (device < 0) throw Error("{} is no longer visible", uuid);
  check_cuda(cudaSetDevice(device), "cudaSetDevice");
  return device;
}

bool is_visible(const std::string& uuid) { return device_with(uuid) >= 0; }

}  // namespace shakedown
