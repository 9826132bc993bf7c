#include "lib/cluster/gid_choice.h"

#include <arpa/inet.h>

#include "lib/core/units.h"

namespace shakedown {

namespace {

bool is_ipv4(const Gid& gid) {
  constexpr std::array<std::uint8_t, 12> prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::equal(prefix.begin(), prefix.end(), gid.bytes.begin());
}

/// `range` is like "10.1.0.0/16". As for NCCL, one that cannot be read holds every address.
bool lies_in(const Gid& gid, const std::string& range) {
  const Strings parts = split(range, "/");
  if (parts.size() != 2) return true;
  const bool ipv4 = !contains(parts[0], ":");
  std::array<std::uint8_t, 16> first{};
  if (::inet_pton(AF_INET6, ((ipv4 ? "::ffff:" : "") + parts[0]).c_str(), first.data()) != 1) return true;
  const std::uint64_t bits =
      std::min<std::uint64_t>(to_unsigned(parts[1]).value_or(0) + (ipv4 ? 96 : 0), 128);
  for (std::size_t bit = 0; bit < bits; ++bit)
    if (((first.at(bit / 8) ^ gid.bytes.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  return true;
}

}  // namespace

int choose_gid(std::span<const Gid> table, Environment nccl) {
  const bool wants_ipv4 = nccl["NCCL_IB_ADDR_FAMILY"] != "AF_INET6";
  const int version = nccl["NCCL_IB_ROCE_VERSION_NUM"] == "1" ? 1 : 2;
  const auto best = std::ranges::max_element(table, {}, [&](const Gid& gid) {
    const bool link_local = is_ipv4(gid) ? gid.bytes[12] == 169 && gid.bytes[13] == 254
                                         : gid.bytes[0] == 0xfe && gid.bytes[1] == 0x80;
    return std::array{lies_in(gid, nccl["NCCL_IB_ADDR_RANGE"]), is_ipv4(gid) == wants_ipv4, !link_local,
                      gid.roce_version == version};
  });
  return best == table.end() ? -1 : best->index;
}

}  // namespace shakedown
