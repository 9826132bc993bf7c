#include <fmt/format.h>

#include "lib/cluster/cluster.h"
#include "lib/cluster/differences.h"
#include "lib/cluster/ports.h"
#include "lib/cluster/probe/counters.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/runner/control_network.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace shakedown {
namespace {

std::string port_file(int device, const std::string& name) {
  return fmt::format("sys/class/infiniband/mlx5_{}/ports/1/{}", device, name);
}

/// The ten ports of a node of the reference cluster. A port that is down still shows a rate.
void put_reference_ports(const Scratch& root) {
  for (int device = 0; device < 10; ++device) {
    const bool down = device == 3 || device == 9;
    const bool ethernet = down || device == 2 || device == 8;
    root.put(port_file(device, "state"), down ? "1: DOWN\n" : "4: ACTIVE\n");
    root.put(port_file(device, "phys_state"), down ? "3: Disabled\n" : "5: LinkUp\n");
    root.put(port_file(device, "link_layer"), ethernet ? "Ethernet\n" : "InfiniBand\n");
    root.put(port_file(device, "rate"), down                         ? "400 Gb/sec (4X NDR)\n"
                                        : ethernet                   ? "25 Gb/sec (1X EDR)\n"
                                        : device == 4 || device == 5 ? "100 Gb/sec (2X HDR)\n"
                                                                     : "400 Gb/sec (4X NDR)\n");
    root.put(port_file(device, "sm_lid"), "0x1\n");
    const Path folder =
        root.put(fmt::format("sys/class/infiniband/mlx5_{}/fw_ver", device), "28.39.1002\n").parent_path();
    std::filesystem::create_symlink(fmt::format("../../../0000:{:02x}:00.0", 0x80 + device),
                                    folder / "device");
  }
}

/// Two sockets with two PCIe switches each. A switch has two GPUs and one rail.
std::string reference_topology() {
  const auto sets = [](int mask) {
    return fmt::format(
        R"(cpuset="0x{0:x}" complete_cpuset="0x{0:x}" nodeset="0x{0:x}" complete_nodeset="0x{0:x}")", mask);
  };
  const auto device = [](int bus) {
    return fmt::format(
        R"(<object type="PCIDev" pci_busid="0000:{:02x}:00.0" pci_type="0302 [10de:2330] [0000:0000] a1"/>)",
        bus);
  };
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology "
      "version=\"2.0\">\n<object type=\"Machine\" os_index=\"0\" {}>\n",
      sets(3));
  const std::array rails{0, 1, 6, 7};
  for (int socket = 0; socket < 2; ++socket) {
    xml += fmt::format(
        R"(<object type="Package" os_index="{0}" {1}><object type="NUMANode" os_index="{0}" {1}/><object type="PU" os_index="{0}" {1}/>)",
        socket, sets(1 << socket));
    for (const int bridge : {2 * socket, 2 * socket + 1}) {
      xml += fmt::format(
          R"(<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-ff]">{}{}{}</object>)",
          device(16 + 2 * bridge), device(17 + 2 * bridge),
          device(0x80 + rails.at(static_cast<std::size_t>(bridge))));
    }
    xml += "</object>\n";
  }
  return xml + "</object>\n</topology>\n";
}

}  // namespace

TEST_CASE(
    "the reference cluster has four usable rails, and six other ports that are named for what they are") {
  const Scratch root;
  put_reference_ports(root);
  root.put("sys/module/nvidia_peermem/version", "580.1\n");
  root.put("etc/nccl.conf", "# site settings\nNCCL_IB_SL=1\n");
  root.put("proc/driver/nvidia/gpus/0000:10:00.0/information",
           "Model: \t NVIDIA H100\nVideo BIOS: \t 96.00.74.00.01\n");
  Host host;
  for (int gpu = 0; gpu < 8; ++gpu) {
    host.gpus.push_back({.pci_bus_id = fmt::format("0000:{:02x}:00.0", 16 + gpu)});
  }
  add_system_snapshot(host, root.root());

  const Traits traits = traits_of(host);
  CHECK(traits.at("rails") == "4x400G InfiniBand (mlx5_0, mlx5_1, mlx5_6, mlx5_7)");
  for (const char* port : {"port mlx5_4", "port mlx5_5"}) {
    CHECK(traits.at(port) == "100G InfiniBand, slower than the rails");
  }
  for (const char* port : {"port mlx5_2", "port mlx5_8"}) {
    CHECK(traits.at(port) == "25G Ethernet, slower than the rails");
  }
  for (const char* port : {"port mlx5_3", "port mlx5_9"}) CHECK(traits.at(port) == "down (Disabled)");
  CHECK(traits.at("peer_memory") == "loaded");
  CHECK(traits.at("vbios") == "96.00.74.00.01");
  CHECK(traits.at("/etc/nccl.conf") == "NCCL_IB_SL=1");

  add_locality(host, root.put("topology.xml", reference_topology()));
  CHECK(host.gpus[5].near_rails == Strings{"mlx5_6"});
  CHECK(host.gpus[5].near_cpus == "1");
  CHECK(host.ports[7].nearest_gpu == "0000:16:00.0");
  CHECK(order_by_rails(host.gpus) == std::vector{0, 2, 4, 6, 1, 3, 5, 7});
  CHECK(distinct_rails(host.gpus, {0, 1, 2, 3}) == 2);
}

TEST_CASE("counters are scaled and unwrapped, and what is unknown is absent") {
  const Scratch root;
  put_reference_ports(root);
  const auto set = [&](int device, const std::string& name, std::uint64_t value) {
    root.put(port_file(device, name), std::to_string(value));
  };
  set(0, "counters/port_xmit_data", 1000);
  set(0, "counters/port_rcv_data", 5000);
  set(0, "counters/symbol_error", 65535);
  set(0, "hw_counters/out_of_sequence", 4294967290);
  set(0, "hw_counters/np_cnp_sent", 0);
  set(2, "hw_counters/np_cnp_sent", 7);
  const CounterReading before = read_counters(root.root());
  set(0, "counters/port_xmit_data", 1250);
  set(0, "counters/port_rcv_data", 10);
  set(0, "hw_counters/out_of_sequence", 4);
  set(2, "hw_counters/np_cnp_sent", 9);

  CHECK(traffic_between(before, read_counters(root.root())) ==
        HostTraffic{{"mlx5_0", {{"sent_bytes", 1000}, {"retransmits", 10}, {"counters_full", 1}}},
                    {"mlx5_2", {{"cnps", 2}}}});
  CHECK(interface_statistics("no-such-interface").empty());
}

TEST_CASE("MPI's own messages keep off the rails, unless the user chose their way") {
  const Scratch root;
  put_reference_ports(root);
  root.put("proc/net/route",
           "ib0\t0000000A\t0\t1\t0\t0\t0\t000000FF\neno1\t00000000\t1\t3\t0\t0\t100\t00000000\n");
  const auto variables = [&](const char* choice, Environment environment = {}) {
    environment["SHAKEDOWN_MPI_INTERFACE"] = choice;
    return control_network_variables(environment, root.root());
  };
  CHECK(variables("auto").at("OMPI_MCA_pml") == "ob1");
  CHECK(variables("auto").at("OMPI_MCA_btl_tcp_if_include") == "eno1");
  CHECK(variables("auto").at("UCX_NET_DEVICES") == "eno1");
  CHECK_FALSE(variables("auto", {{"OMPI_MCA_pml", "ucx"}}).contains("OMPI_MCA_pml"));
  CHECK(variables("any").empty());
  CHECK_THROWS_WITH(variables("eth7"), says("no network interface 'eth7'"));
}

}  // namespace shakedown
