#pragma once

#include <infiniband/verbs.h>

#include <map>
#include <optional>
#include <string>

#include "lib/core/files/file.h"

// Data Direct: from ConnectX-8 on, an adapter can have a second PCIe function beside a GPU, and NCCL prefers
// it. libmlx5 is opened at run time, since only recent ones have these calls.

namespace shakedown {

/// Where that function lies under /sys; nothing if the adapter has none.
std::optional<Path> data_direct_place(ibv_context* context);

/// Of `addresses`, which are PCI addresses by UUID, the GPU whose place in sysfs shares the most with
/// `place`.
std::string gpu_nearest_to(const Path& place, const std::map<std::string, std::string>& addresses,
                           const Path& root = "/");

/// Null if it fails. `dma_buf` must have been exported for PCIe.
ibv_mr* register_for_data_direct(ibv_pd* domain, std::size_t bytes, std::uint64_t address, int dma_buf,
                                 unsigned access);

}  // namespace shakedown
