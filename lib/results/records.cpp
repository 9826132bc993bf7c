#include "lib/results/records.h"

#include <zlib.h>

namespace shakedown {

std::uint32_t checksum_of(std::span<const std::byte> bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

SHAKEDOWN_DEFINE_JSON(Notes, about, skipped, faults, data)

}  // namespace shakedown
