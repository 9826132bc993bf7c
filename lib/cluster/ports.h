#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lib/cluster/cluster.h"
#include "lib/core/files/file.h"

namespace shakedown {

/// The names in a folder in natural order; none if it is absent.
Strings list_folder(const Path& folder);

/// Every RDMA port under `root`/sys, up or down.
std::vector<Port> read_ports(const Path& root);

/// The rails: of the active ports that NCCL may use, those of the kind and rate that carry the most, and
/// among them the ones beside the GPUs. The others are for storage or management, or faulty.
std::vector<Port> usable_rails(const std::vector<Port>& ports);

/// The usable rails, and any other active port of their link layer beside a GPU: that is a rail which has
/// come up too slow.
std::vector<Port> rails_with_a_link(const Host& host);

/// By GPU: how far its nearest rail is.
std::vector<int> rail_distances(const Host& host);

/// The host that best shows how the hosts were built, whichever of them has a broken rail. It has the
/// commonest number of ports, the most rails that work, and its GPUs lie beside them as on most such hosts.
const Host& model_host(const Cluster& cluster);

/// "400G InfiniBand rail", "25G Ethernet, slower than the rails", "down (Polling)".
Message describe_port(const Port& port, const std::vector<Port>& rails);

/// Port 1 goes by its adapter's name: "mlx5_0:1" is "mlx5_0".
inline std::string port_named(const std::string& text) {
  return text.ends_with(":1") ? text.substr(0, text.size() - 2) : text;
}

/// How much a port's counters rose during a trial: "sent_bytes", "received_bytes", "xmit_wait", "errors",
/// "retransmits", and on RoCE "ecn_marks", "cnps" and "pfc_pauses". Those errors that tell of the cable are
/// also in "link_errors" and "link_flaps", and "counters_full" says that one could rise no more. What is
/// absent is unknown, not zero.
using PortTraffic = std::map<std::string, std::uint64_t>;

/// By port name.
using HostTraffic = std::map<std::string, PortTraffic>;

}  // namespace shakedown
