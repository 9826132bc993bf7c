#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace shakedown {

/// How much a port's counters rose during a trial: "sent_bytes", "received_bytes", "xmit_wait", "errors",
/// "retransmits", and on RoCE "ecn_marks", "cnps" and "pfc_pauses". What is absent is unknown, not zero.
using PortTraffic = std::map<std::string, std::uint64_t>;

/// By port name.
using HostTraffic = std::map<std::string, PortTraffic>;

}  // namespace shakedown
