#pragma once

#include <functional>
#include <memory>
#include <span>

#include "lib/core/file.h"

namespace shakedown {

/// Memory that an adapter can be given, on the host or on a GPU.
class LinkMemory {
 public:
  LinkMemory() = default;
  LinkMemory(const LinkMemory&) = delete;
  LinkMemory& operator=(const LinkMemory&) = delete;
  virtual ~LinkMemory() = default;

  /// Aligned to a page.
  [[nodiscard]] virtual std::byte* address() const = 0;
  virtual void write(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(std::uint64_t offset, std::span<std::byte> bytes) const = 0;
  /// Its dma-buf, if it is GPU memory and the driver can export one.
  [[nodiscard]] virtual Descriptor dma_buf() const = 0;
};

using GpuMemoryMaker =
    std::function<std::unique_ptr<LinkMemory>(const std::string& gpu_uuid, std::uint64_t bytes)>;

}  // namespace shakedown
