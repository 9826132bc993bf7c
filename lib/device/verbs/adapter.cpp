#include "lib/device/verbs/adapter.h"

#include <endian.h>
#include <sys/resource.h>

#include <bit>

#include "lib/core/file.h"
#include "lib/core/units.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(PortAddress, lid, gid, mtu_bytes, max_reads)

namespace {

using GidBytes = std::array<std::uint8_t, 16>;

std::string device_of(const std::string& port_name) { return port_name.substr(0, port_name.find(':')); }

/// As perftest chooses: IPv4 first, then an address that can be routed, then RoCE v2.
int merit_of(const ibv_gid_entry& entry) {
  const auto bytes = std::bit_cast<GidBytes>(entry.gid);
  constexpr std::array<std::uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  const bool ipv4 = std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), bytes.begin());
  const bool link_local = ipv4 ? bytes[12] == 169 && bytes[13] == 254 : bytes[0] == 0xfe && bytes[1] == 0x80;
  return (ipv4 ? 4 : 0) + (link_local ? 0 : 2) + (entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 1 : 0);
}

void raise_memlock_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_MEMLOCK, &limit);
}

}  // namespace

void throw_pinning_error(std::string_view call, int code) {
  rlimit limit{};
  if ((code == ENOMEM || code == EPERM) && ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
      limit.rlim_cur != RLIM_INFINITY) {
    throw Unable(
        "the memlock limit of {} is too low. Set memlock to unlimited in /etc/security/limits.conf, with "
        "LimitMEMLOCK=infinity for slurmd, or with --ulimit memlock=-1 for a container",
        format_size(limit.rlim_cur));
  }
  throw_system_error(call, code);
}

Adapter::Adapter(const std::string& port_name, int gid_index) : gid_index_(gid_index) {
  raise_memlock_limit();
  open(device_of(port_name));
  if (const std::size_t colon = port_name.find(':'); colon != std::string::npos) {
    number_ = static_cast<std::uint8_t>(parse_integer(port_name.substr(colon + 1), 1, 255));
  }
  if (const int code = ibv_query_device(context(), &limits_); code != 0) {
    throw_system_error(stored_text("query the device"), code);
  }
  if (const int code = ibv_query_port(context(), number_, &port_); code != 0) {
    throw_system_error(stored_text("query the port"), code);
  }
  if (port_.state == IBV_PORT_DOWN) throw Error("the port is down");
  if (port_.state != IBV_PORT_ACTIVE) throw Error("the port is not active; is the subnet manager running?");

  const bool by_gid =
      port_.link_layer == IBV_LINK_LAYER_ETHERNET || (port_.flags & IBV_QPF_GRH_REQUIRED) != 0;
  if (gid_index_ < 0 && by_gid) gid_index_ = choose_gid();
  if (gid_index_ >= 0 && (ibv_query_gid(context(), number_, gid_index_, &gid_) != 0 ||
                          std::bit_cast<GidBytes>(gid_) == GidBytes{})) {
    throw Unable("the port has no GID at index {}; leave --gid-index out to have one chosen", gid_index_);
  }
  domain_.reset(ibv_alloc_pd(context()));
  if (!domain_) throw_pinning_error(stored_text("allocate a protection domain"), errno);
}

void Adapter::open(const std::string& device) {
  int count = 0;
  const Owner<ibv_device**, ibv_free_device_list> list(ibv_get_device_list(&count));
  for (ibv_device* candidate : std::span(list.get(), list ? static_cast<std::size_t>(count) : 0)) {
    if (device != ibv_get_device_name(candidate)) continue;
    context_.reset(ibv_open_device(candidate));
    if (context_) return;
    if (errno != EACCES && errno != ENOENT) throw_pinning_error(stored_text("open the device"), errno);
    break;
  }
  if (!std::filesystem::exists("/sys/class/infiniband/" + device)) throw Error("there is no such device");
  throw Unable(
      "libibverbs cannot open the device. Install its provider (ibverbs-providers), load ib_uverbs, and "
      "check the access to /dev/infiniband");
}

int Adapter::choose_gid() const {
  int best = -1;
  int best_merit = -1;
  // The index travels in eight bits.
  for (int index = 0; index < std::min(port_.gid_tbl_len, 256); ++index) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(context(), number_, static_cast<std::uint32_t>(index), &entry, 0) != 0 ||
        merit_of(entry) <= best_merit) {
      continue;
    }
    best = index;
    best_merit = merit_of(entry);
  }
  if (best < 0) throw Unable("the port has no GID; give its network interface an IP address");
  return best;
}

int Adapter::first_full_partition() const {
  constexpr unsigned full_member = 0x8000;
  for (int index = 0; index < port_.pkey_tbl_len; ++index) {
    if (__be16 key = 0; ibv_query_pkey(context(), number_, index, &key) == 0 && be16toh(key) > full_member) {
      return index;
    }
  }
  return 0;
}

PortAddress Adapter::address() const {
  return {port_.lid, std::bit_cast<GidBytes>(gid_),
          static_cast<int>(128U << static_cast<unsigned>(port_.active_mtu)),
          std::min({limits_.max_qp_rd_atom, limits_.max_qp_init_rd_atom, 255})};
}

std::string cpus_near_port(const std::string& port_name) {
  return read_system_file("/sys/class/infiniband/" + device_of(port_name) + "/device/local_cpulist")
      .value_or("");
}

}  // namespace shakedown
