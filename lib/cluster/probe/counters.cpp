#include "lib/cluster/probe/counters.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

#include "lib/core/units.h"

namespace shakedown {
namespace {

struct CounterKind {
  const char* file;
  const char* total;
  /// An InfiniBand error counter stops at its maximum. The others wrap.
  unsigned bits;
  bool sticks = false;
  bool roce_only = false;
  /// A second total, for an error that tells of the cable and not of congestion.
  const char* physical = nullptr;
};

// The data counters count units of four bytes, whatever the link's width.
constexpr std::uint64_t bytes_per_count = 4;
constexpr const char* pause_counter = "pfc_pauses";

constexpr std::array<CounterKind, 26> counter_kinds{{
    {"counters/port_xmit_data", "sent_bytes", 64},
    {"counters/port_rcv_data", "received_bytes", 64},
    {"counters/port_xmit_wait", "xmit_wait", 32, true},
    {"counters/symbol_error", "errors", 16, true, false, "link_errors"},
    {"counters/link_downed", "errors", 8, true, false, "link_flaps"},
    {"counters/link_error_recovery", "errors", 8, true, false, "link_flaps"},
    {"counters/port_rcv_errors", "errors", 16, true, false, "link_errors"},
    {"counters/port_rcv_remote_physical_errors", "errors", 16, true},
    {"counters/port_xmit_discards", "errors", 16, true},
    {"counters/local_link_integrity_errors", "errors", 4, true, false, "link_errors"},
    {"counters/excessive_buffer_overrun_errors", "errors", 4, true},
    {"hw_counters/req_cqe_error", "errors", 32},
    {"hw_counters/resp_cqe_error", "errors", 32},
    {"hw_counters/retry_exceeded_err", "errors", 32},
    {"hw_counters/out_of_sequence", "retransmits", 32},
    {"hw_counters/packet_seq_err", "retransmits", 32},
    {"hw_counters/local_ack_timeout_err", "retransmits", 32},
    {"hw_counters/roce_adp_retrans", "retransmits", 32},
    {"hw_counters/out_of_seq_request", "retransmits", 32},
    {"hw_counters/completer_retry_err", "retransmits", 32},
    {"hw_counters/np_ecn_marked_roce_packets", "ecn_marks", 32, false, true},
    {"hw_counters/np_cnp_sent", "cnps", 32, false, true},
    {"hw_counters/rp_cnp_handled", "cnps", 32, false, true},
    // These are not in sysfs, but among the statistics of the port's network interface.
    {pause_counter, pause_counter, 64, false, true},
    {"rx_crc_errors_phy", "errors", 64, false, true, "link_errors"},
    {"link_down_events_phy", "errors", 32, false, true, "link_flaps"},
}};

std::optional<std::uint64_t> rise_of(const CounterKind& kind, std::uint64_t before, std::uint64_t after) {
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - kind.bits);
  if (kind.sticks && before == most && after == most) return std::nullopt;
  if (after >= before) return after - before;
  // Only a counter in the upper half of its range can have wrapped. Otherwise someone reset it.
  if (kind.sticks || before > most || before < most / 2) return std::nullopt;
  return most - before + after + 1;
}

/// Those of a port's interface, or summed over its bond's, with the pauses of all priorities as one.
std::map<std::string, std::uint64_t> ethernet_statistics(const Port& port, const Path& folder) {
  std::map<std::string, std::uint64_t> totals;
  if (port.link_layer != "Ethernet") return totals;
  const Strings own{read_system_file(folder / "gid_attrs/ndevs/0").value_or("")};
  for (const std::string& interface : port.members.empty() ? own : port.members) {
    for (const auto& [name, value] : interface_statistics(interface))
      totals[contains(name, "x_prio") && name.ends_with("_pause") ? pause_counter : name] += value;
  }
  return totals;
}

void add_physical_rise(PortTraffic& traffic, const CounterKind& kind, std::optional<std::uint64_t> rise,
                       std::uint64_t after) {
  if (kind.physical == nullptr) return;
  if (rise) traffic[kind.physical] += *rise;
  if (!rise && kind.sticks && after == ~std::uint64_t{0} >> (64 - kind.bits)) traffic["counters_full"] = 1;
}

/// An ethtool request: a header, and room for the kernel to put its answer after it.
template <typename Header>
std::optional<std::vector<char>> ask_ethtool(int socket, const std::string& interface, const Header& header,
                                             std::size_t room) {
  std::vector<char> buffer(sizeof header + room);
  std::memcpy(buffer.data(), &header, sizeof header);
  ifreq request{};
  interface.copy(static_cast<char*>(request.ifr_name), IFNAMSIZ - 1);
  request.ifr_data = buffer.data();
  if (::ioctl(socket, SIOCETHTOOL, &request) != 0) return std::nullopt;
  return buffer;
}

}  // namespace

std::map<std::string, std::uint64_t> interface_statistics(const std::string& interface) {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const auto driver = ask_ethtool(socket.get(), interface, ethtool_drvinfo{.cmd = ETHTOOL_GDRVINFO}, 0);
  if (!driver) return {};
  std::uint32_t count = 0;
  std::memcpy(&count, driver->data() + offsetof(ethtool_drvinfo, n_stats), sizeof count);
  // The kernel writes as many as there are now, whatever we ask for, so there is room for the count to grow.
  const std::size_t room = std::size_t{count} + 4096;
  const auto names =
      ask_ethtool(socket.get(), interface, ethtool_gstrings{ETHTOOL_GSTRINGS, ETH_SS_STATS, count},
                  room * ETH_GSTRING_LEN);
  const auto values = ask_ethtool(socket.get(), interface, ethtool_stats{ETHTOOL_GSTATS, count},
                                  room * sizeof(std::uint64_t));
  std::map<std::string, std::uint64_t> statistics;
  for (std::size_t index = 0; names && values && index < count; ++index) {
    const char* name = names->data() + sizeof(ethtool_gstrings) + index * ETH_GSTRING_LEN;
    std::memcpy(&statistics[std::string(name, ::strnlen(name, ETH_GSTRING_LEN))],
                values->data() + sizeof(ethtool_stats) + index * sizeof(std::uint64_t),
                sizeof(std::uint64_t));
  }
  return statistics;
}

CounterReading read_counters(const Path& root) {
  CounterReading reading;
  for (const Port& port : read_ports(root)) {
    if (!port.active()) continue;
    const Path folder = root / "sys/class/infiniband" / port.device / "ports" / std::to_string(port.number);
    const std::map<std::string, std::uint64_t> statistics = ethernet_statistics(port, folder);
    for (const CounterKind& kind : counter_kinds) {
      // On InfiniBand the RoCE counters exist and stay at zero, which would prove nothing.
      if (kind.roce_only && port.link_layer != "Ethernet") continue;
      const std::optional<std::uint64_t> value =
          statistics.contains(kind.file) ? statistics.at(kind.file)
                                         : to_unsigned(read_system_file(folder / kind.file).value_or(""));
      if (value) reading[port.name()][kind.file] = *value;
    }
  }
  return reading;
}

HostTraffic traffic_between(const CounterReading& before, const CounterReading& after) {
  HostTraffic traffic;
  for (const auto& [port, earlier] : before) {
    const auto later = after.find(port);
    if (later == after.end()) continue;
    Strings spoiled;
    for (const CounterKind& kind : counter_kinds) {
      if (!earlier.contains(kind.file) || !later->second.contains(kind.file)) continue;
      const std::optional<std::uint64_t> rise =
          rise_of(kind, earlier.at(kind.file), later->second.at(kind.file));
      if (!rise) spoiled.emplace_back(kind.total);
      add_physical_rise(traffic[port], kind, rise, later->second.at(kind.file));
      traffic[port][kind.total] +=
          rise.value_or(0) * (std::string_view(kind.total).ends_with("_bytes") ? bytes_per_count : 1);
    }
    // A total with an unknown part is a lower bound, and a lower bound of zero says nothing.
    std::erase_if(traffic[port],
                  [&](const auto& total) { return total.second == 0 && has(spoiled, total.first); });
  }
  return traffic;
}

}  // namespace shakedown
