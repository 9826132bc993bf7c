#pragma once

#include <set>

#include "lib/cluster/switches/topology.h"

namespace shakedown {

/// "leaf1" of "MF0;leaf1:MQM9701/U1".
std::string switch_name_in(std::string_view description);

/// For a tool that does not say which ends are switches.
bool describes_a_switch(std::string_view description);

/// SHARP's part of a switch, which looks like an adapter.
bool describes_an_aggregation_node(std::string_view description);

/// A name that a machine has before it is given its own.
bool is_default_host_name(std::string_view name);

/// Tells whose an adapter is.
class HostNamer {
 public:
  HostNamer(const Strings& measured, const std::vector<const Host*>& inventory, const TopologyDump& dump);

  /// As the results spell it.
  [[nodiscard]] std::string host(const std::string& name) const;
  [[nodiscard]] CableEnd adapter(const DumpedPort& plug) const;

 private:
  /// By the name in small letters, with and without its domain. Empty where several hosts share one.
  std::unordered_map<std::string, std::string> spellings_;
  /// The host and its port. Empty where several hosts claim a GUID, as those of a rehearsal do.
  std::unordered_map<std::uint64_t, std::pair<std::string, std::string>> owners_;
  /// Hosts of which the dump has a GUID. A further adapter with such a name has it by mistake.
  std::set<std::string> joined_;
};

}  // namespace shakedown
