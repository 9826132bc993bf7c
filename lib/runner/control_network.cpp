#include "lib/runner/control_network.h"

#include <cstdlib>

#include "lib/cluster/ports.h"
#include "lib/core/error.h"
#include "lib/core/process/mpirun.h"
#include "lib/core/units.h"

namespace shakedown {

namespace {

/// That of the default route; empty if there is none.
std::string main_interface(const Path& root) {
  std::pair<std::uint64_t, std::string> best{~std::uint64_t{0}, ""};
  for (const std::string& line : split(read_system_file(root / "proc/net/route").value_or(""), "\n")) {
    const Strings cells = split(line, "\t ");
    if (cells.size() > 7 && cells[1] == "00000000" && cells[7] == "00000000")
      best = std::min(best, {to_unsigned(cells[6]).value_or(0), cells[0]});
  }
  return best.second;
}

bool has_rails(const Path& root) { return !usable_rails(read_ports(root)).empty(); }

}  // namespace

Environment control_network_variables(Environment environment, const Path& root) {
  std::string interface = environment[mpi_interface_variable];
  if (interface.empty() || interface == "any") return {};
  // Given the choice, TCP would spread over every interface, the rails' included.
  if (interface == "auto") {
    interface = has_rails(root) ? main_interface(root) : "";
  } else if (!std::filesystem::exists(root / "sys/class/net" / interface)) {
    throw Error("there is no network interface '{}' for MPI; this host has {}", interface,
                join_some(list_folder(root / "sys/class/net")));
  }
  Environment variables{{"UCX_TLS", "self,sm,tcp"},
                        {"UCX_NET_DEVICES", interface.empty() ? "all" : interface},
                        {"FI_PROVIDER", "tcp"}};
  if (!interface.empty()) variables["FI_TCP_IFACE"] = interface;
  if (!environment.contains("OMPI_MCA_pml") && !environment.contains("OMPI_MCA_btl"))
    variables.insert({{"OMPI_MCA_pml", "ob1"}, {"OMPI_MCA_btl", "self,vader,tcp"}});
  if (!environment.contains("OMPI_MCA_coll")) variables["OMPI_MCA_coll"] = "^hcoll,ucc";
  if (!interface.empty() && !environment.contains("OMPI_MCA_btl_tcp_if_include") &&
      !environment.contains("OMPI_MCA_btl_tcp_if_exclude")) {
    // Open MPI refuses to have both lists, and a site's file may give the other.
    variables.insert({{"OMPI_MCA_btl_tcp_if_include", interface}, {"OMPI_MCA_btl_tcp_if_exclude", ""}});
  }
  return variables;
}

// NOLINTBEGIN(concurrency-mt-unsafe): both run around MPI's start, when no thread of ours reads the
// environment
ControlNetwork::ControlNetwork() {
  const Environment environment = process_environment();
  for (const auto& [name, value] : control_network_variables(environment)) {
    before_[name] = environment.contains(name) ? std::optional(environment.at(name)) : std::nullopt;
    ::setenv(name.c_str(), value.c_str(), 1);
  }
}

ControlNetwork::~ControlNetwork() {
  for (const auto& [name, value] : before_)
    value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace shakedown
