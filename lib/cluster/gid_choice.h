#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lib/core/text.h"

namespace shakedown {

/// An entry of a RoCE port's table of addresses.
struct Gid {
  int index = 0;
  std::array<std::uint8_t, 16> bytes{};
  int roce_version = 2;
};

/// The index of the entry that NCCL_IB_ADDR_FAMILY, NCCL_IB_ADDR_RANGE and NCCL_IB_ROCE_VERSION_NUM describe.
/// With none set, IPv4 comes first, then an address that can be routed, then RoCE v2. -1 if the table is
/// empty.
int choose_gid(std::span<const Gid> table, Environment nccl);

}  // namespace shakedown
