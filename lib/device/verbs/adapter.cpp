#include "lib/device/verbs/adapter.h"

#include <endian.h>
#include <sys/resource.h>

#include <bit>

#include "lib/cluster/gid_choice.h"
#include "lib/cluster/nccl_settings.h"
#include "lib/core/files/file.h"
#include "lib/core/units.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(PortAddress, lid, gid, mtu_bytes, max_reads)

namespace {

using GidBytes = std::array<std::uint8_t, 16>;

std::string device_of(const std::string& port_name) { return port_name.substr(0, port_name.find(':')); }

}  // namespace

void throw_pinning_error(std::string_view call, int code) {
  rlimit limit{};
  if ((code == ENOMEM || code == EPERM) && ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
      limit.rlim_cur != RLIM_INFINITY) {
    throw UnsupportedSetup(
        "the memlock limit of {} is too low. Set memlock to unlimited in /etc/security/limits.conf, with "
        "LimitMEMLOCK=infinity for slurmd, or with --ulimit memlock=-1 for Docker. Give a pod the capability "
        "IPC_LOCK",
        format_size(limit.rlim_cur));
  }
  throw_system_error(call, code);
}

Adapter::Adapter(const std::string& port_name, int gid_index, const Environment& nccl)
    : gid_index_(gid_index) {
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
  if (gid_index_ < 0 && by_gid) gid_index_ = nccl_gid(nccl);
  if (gid_index_ >= 0 && (ibv_query_gid(context(), number_, gid_index_, &gid_) != 0 ||
                          std::bit_cast<GidBytes>(gid_) == GidBytes{})) {
    throw UnsupportedSetup(
        "the port has no GID at index {}; leave --gid-index and NCCL_IB_GID_INDEX out to have one chosen",
        gid_index_);
  }
  domain_.reset(ibv_alloc_pd(context()));
  if (!domain_) throw_pinning_error(stored_text("allocate a protection domain"), errno);
  require_reliable_connections();
}

/// Any other failure is left to the test's own queues, which explain it.
void Adapter::require_reliable_connections() const {
  const Owner<ibv_cq*, ibv_destroy_cq> queue(ibv_create_cq(context(), 1, nullptr, nullptr, 0));
  if (!queue) return;
  ibv_qp_init_attr wanted{
      .send_cq = queue.get(), .recv_cq = queue.get(), .cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
  const Owner<ibv_qp*, ibv_destroy_qp> pair(ibv_create_qp(domain(), &wanted));
  if (!pair && errno == EOPNOTSUPP) {
    throw NoReliableConnections(
        "the adapter has no reliable connections, as EFA has none. NCCL's results stand for its fabric");
  }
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
  throw UnsupportedSetup(
      "libibverbs cannot open the device. Install its provider (ibverbs-providers), load ib_uverbs, and "
      "check the access to /dev/infiniband");
}

int Adapter::nccl_gid(const Environment& nccl) const {
  const std::optional<int> named = nccl_number(nccl, "NCCL_IB_GID_INDEX", 255);
  if (named && port_.link_layer == IBV_LINK_LAYER_ETHERNET) return *named;
  std::vector<Gid> table;
  // The index travels in eight bits.
  for (int index = 0; index < std::min(port_.gid_tbl_len, 256); ++index) {
    if (ibv_gid_entry entry{};
        ibv_query_gid_ex(context(), number_, static_cast<std::uint32_t>(index), &entry, 0) == 0) {
      table.push_back(
          {index, std::bit_cast<GidBytes>(entry.gid), entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 2 : 1});
    }
  }
  const int best = choose_gid(table, nccl);
  if (best < 0) throw UnsupportedSetup("the port has no GID; give its network interface an IP address");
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
