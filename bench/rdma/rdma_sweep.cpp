#include "bench/rdma/rdma.h"
#include "lib/core/host_list.h"

namespace shakedown {

namespace {

using Text = const std::string&;

/// "a=mlx5_0,mlx5_1,b=mlx5_2,mlx5_3". Devices before the first host are for every host.
void name_devices(NamedPorts& named, Text text) {
  NamedPorts lists;
  Strings hosts{""};
  for (Text item : split_outside_ranges(text, ",; ")) {
    const std::size_t equals = item.find('=');
    if (equals != std::string::npos) hosts = expand_hosts(item.substr(0, equals));
    const std::string port = port_named(item.substr(equals + 1));
    for (Text host : hosts) {
      if (has(lists[host], port)) throw Error("'{}' is named twice", port);
      lists[host].push_back(port);
    }
  }
  if (lists.empty()) throw Error("the list is empty");
  for (const auto& [name, list] : lists) named[name] = list;
}

std::uint64_t message_size(Text text) {
  const std::uint64_t bytes = parse_size(text);
  if (bytes == 0 || bytes > gib) throw Error("a message has from 1 byte to 1 GiB");
  return bytes;
}

Strings all_or_some(std::string_view kind, Text text, const Strings& valid) {
  return lower(text) == "all" ? valid : some_of(kind, text, valid);
}

Options choice_options(RdmaSweep& sweep) {
  const Strings tests = names_of(rdma_tests());
  const Strings patterns(rdma_pattern_names.begin(), rdma_pattern_names.end());
  return {
      {"--tests", "A,B", "Any of " + join(tests) + " (all)",
       [&, tests](Text text) {
         const Strings chosen = all_or_some("test", text, tests);
         sweep.tests = {chosen.begin(), chosen.end()};
       }},
      {"--patterns", "A,B",
       "Any of " + join(patterns) + "; basic is the first alone (the first three; on one host, loopback)",
       [&, patterns](Text text) {
         sweep.basic = lower(text) == "basic";
         sweep.patterns.clear();
         for (Text name : sweep.basic ? Strings{} : all_or_some("pattern", text, patterns)) {
           sweep.patterns.push_back(enum_named<RdmaPattern>("pattern", name, patterns));
         }
       }},
      {"--all-pairs", "", "Test every pair of hosts; by default with ib_write_bw on one rail at a time",
       [&](Text text) { sweep.all_pairs = parse_switch(text); }},
      {"--side-ports", "", "Also measure the active ports that are slower than the rails, as evidence",
       [&](Text text) { sweep.side_ports = parse_switch(text); }},
      {"--duration", "SECONDS", "Time for each size (1 for bandwidth; latency runs --iters times)",
       [&](Text text) {
         sweep.duration_s = parse_positive(text);
         if (*sweep.duration_s > 86400) throw Error("the longest duration is a day");
       }},
      {"-n,--iters", "N", "Exchanges in a latency test (1000, or as many as fit --duration)",
       [&](Text text) { sweep.iterations = parse_integer(text, 5, 10'000'000); }},
      {"-s,--size", "SIZE", "One message size (64K for bandwidth, 2 for latency)",
       [&](Text text) { sweep.min_bytes = sweep.max_bytes = message_size(text); }},
      {"-b,--minbytes", "SIZE", "The smallest size of a sweep (2)",
       [&](Text text) { sweep.min_bytes = message_size(text); }},
      {"-e,--maxbytes", "SIZE", "The largest size of a sweep (8M)",
       [&](Text text) { sweep.max_bytes = message_size(text); }},
      {"-f,--stepfactor", "N", "The factor between sizes (2)",
       [&](Text text) { sweep.factor = static_cast<std::uint64_t>(parse_integer(text, 2)); }},
  };
}

Options link_options(RdmaSweep& sweep) {
  RdmaCase& settings = sweep.settings;
  const auto integer = [](auto& setting, int least, int most) {
    return [&setting, least, most](Text text) { setting = parse_integer(text, least, most); };
  };
  return {
      {"-q,--queue-pairs", "N",
       "Queue pairs in a bandwidth test (4 for each member of a bond, or NCCL_IB_QPS_PER_CONNECTION if that "
       "is more)",
       integer(sweep.queue_pairs, 1, 256)},
      {"-t,--depth", "N", "Messages in flight: with -q on each, and otherwise on all together (128)",
       integer(settings.depth, 1, 16384)},
      {"-I,--inline", "BYTES",
       "The largest message sent inline (220 for write latency, 236 for send latency, else 0)",
       integer(settings.inline_bytes, 0, 1024)},
      {"-m,--mtu", "BYTES", "256 to 4096 (the smaller of the two ports' active MTUs)",
       [&](Text text) {
         settings.mtu_bytes = parse_integer(one_of("MTU", text, {"256", "512", "1024", "2048", "4096"}), 256);
       }},
      {"--gid-index", "N", "For RoCE, or to route InfiniBand by GID (NCCL_IB_GID_INDEX, or else chosen)",
       integer(settings.gid_index, 0, 255)},
      {"--pkey-index", "N",
       "The partition (NCCL_IB_PKEY, or else the first of which the port is a full member)",
       integer(settings.pkey_index, 0, 65535)},
      {"--service-level", "N", "(NCCL_IB_SL, or else 0)", integer(sweep.service_level, 0, 15)},
      {"--traffic-class", "N", "(NCCL_IB_TC, or else 0)", integer(sweep.traffic_class, 0, 255)},
      {"--retry-count", "N", "Retransmissions before the adapter gives up (7)",
       integer(settings.retry_count, 0, 7)},
      {"--link-timeout", "SECONDS", "How long a link may deliver nothing before it is called dead (5)",
       [&](Text text) { settings.link_timeout_s = std::min(parse_positive(text), 1e4); }},
      {"--memory", "host|gpu", "Where the buffers lie. gpu uses the GPU nearest to each port (host)",
       [&](Text text) {
         settings.gpu_memory = one_of("memory", lower(text), {"host", "gpu"}) == "gpu";
       }},
      {"--relaxed-ordering", "on|off", "PCIe relaxed ordering for the buffers (on)",
       [&](Text text) { settings.relaxed_ordering = parse_switch(text); }},
  };
}

}  // namespace

Options device_options(NamedPorts& devices) {
  return {
      {"--devices", "A,B", "The RDMA ports to test, such as mlx5_0,mlx5_1:2 (every rail)",
       [&](Text text) { name_devices(devices, text); }},
      {"--host-devices", "HOST=A,B ...",
       "One host's ports, where its names differ. Lists are matched by place",
       [&](Text text) {
         if (!contains(text, "=") || !contains(split_outside_ranges(text, ",").front(), "=")) {
           throw Error("'{}' is not like node7=mlx5_0,mlx5_1", text);
         }
         name_devices(devices, text);
       }},
  };
}

Options RdmaSweep::options() { return device_options(devices) + choice_options(*this) + link_options(*this); }

Tests rdma_tests() {
  return {"ib_write_bw", "ib_read_bw", "ib_send_bw", "ib_write_lat", "ib_read_lat", "ib_send_lat"};
}

}  // namespace shakedown
