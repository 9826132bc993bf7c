#pragma once

#include "lib/cluster/cluster.h"

namespace shakedown {

/// NCCL's variables on a host. The environment outranks the user's nccl.conf, which outranks /etc/nccl.conf.
Environment nccl_settings_of(const Host& host);

/// A whole number as NCCL reads it. Nothing if it is unset, or negative, which leaves the choice to NCCL.
/// Throws, naming the variable, if it is above `most` or no number.
std::optional<int> nccl_number(const Environment& settings, const std::string& name, int most);

/// Marks the ports that the host's NCCL_IB_HCA leaves out.
void mark_excluded_ports(Host& host);

}  // namespace shakedown
