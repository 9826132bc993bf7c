#pragma once

#include "lib/core/files/file.h"

namespace shakedown {

/// A fact of each host whose ranks ran in a pod.
inline constexpr const char* in_a_pod_fact = "in_a_pod";

inline constexpr std::size_t longest_host_name = 64;

/// The node that this pod is on; nothing outside a pod. It is in a file, since sshd drops a pod's variables.
inline std::optional<std::string> kubernetes_node() {
  const std::string name = read_system_file("/run/shakedown/node").value_or("");
  return name.empty() ? std::nullopt : std::optional(name.substr(0, longest_host_name));
}

}  // namespace shakedown
