#include "lib/model/metric.h"

#include <map>

#include "lib/core/error.h"
#include "lib/model/collective.h"

namespace shakedown {

namespace {

constexpr bool may_be_absent = true;

void add_node_tests(std::vector<TestKind>& kinds) {
  using enum Sense;
  std::string item;
  const auto add = [&](const std::string& name, const char* unit, Sense sense, bool optional = false) {
    kinds.push_back({name, unit, sense, Family::node, item, optional});
  };
  // A test under the item's own name carries a crash or a skip of the item as a whole.
  const auto begin = [&](const char* name) { add(item = name, "", none); };

  begin("info");
  add("gpu_count", "", more);
  add("gpu_identity", "", none);
  add("gpus_unlike", "", none);
  add("gpu_memory", "GiB", more);
  add("pcie_generation", "", more);
  add("pcie_width", "", more);
  add("power_limit", "W", more);

  begin("health");
  add("ecc_disabled", "", none, may_be_absent);
  add("ecc_uncorrected", "", none, may_be_absent);
  add("ecc_corrected", "", less, may_be_absent);
  add("remap_faults", "", none, may_be_absent);
  add("remapped_rows", "", less, may_be_absent);
  add("pcie_replays", "", less, may_be_absent);
  add("temperature", "C", less);
  add("throttled", "", none);
  add("persistence_off", "", less, may_be_absent);
  add("mig_enabled", "", none, may_be_absent);
  add("other_processes", "", none);
  add("xid_events", "", none, may_be_absent);
  add("xid_logged", "", none, may_be_absent);

  begin("memory");
  for (const char* name :
       {"hbm_read", "hbm_write", "hbm_copy", "host_to_device", "device_to_host", "host_both_ways"}) {
    add(name, "GB/s", more);
  }
  add("transfer_errors", "", none);
  add("pattern_errors", "", none);
  add("pattern_coverage", "%", coverage);

  begin("nvlink");
  add("nvlink_active", "", more);
  add("nvlink_speed", "GB/s", more, may_be_absent);
  add("nvlink_errors", "", none, may_be_absent);
  add("nvlink_replays", "", less, may_be_absent);
  add("nvlink_crc_errors", "", less, may_be_absent);
  add("fabric_faults", "", none, may_be_absent);
  add("peer_bandwidth", "GB/s", more);
  add("peer_errors", "", none);

  begin("dcgm");
  add("dcgm_level", "", coverage);

  begin("compute");
  for (const std::string& type : gemm_types()) {
    const char* unit = type == "int8" ? "TOPS" : "TFLOPS";
    add("gemm_" + type + "_burst", unit, more, may_be_absent);
    add("gemm_" + type, unit, more, may_be_absent);
  }
  add("gemm_errors", "", none);
  add("gemm_spread", "%", less);

  begin("nccl");

  begin("stress");
  add("stress_duration", "s", coverage);
  add("stress_errors", "", none);
  add("stress_tflops", "TFLOPS", more);
  add("stress_temperature", "C", less);
  add("stress_temperature_spread", "C", less);
  add("stress_power_cap", "%", less);
  add("stress_throttled", "%", none);

  begin("rdma");
  add("rail_count", "", more);
  add("rail_rate", "Gb/s", more);
  add("port_rate", "Gb/s", more);

  begin("training");
  add("training_tflops", "TFLOPS", more);
  add("training_jitter", "%", less);
  add("training_faults", "", none);
}

}  // namespace

const Strings& node_items() {
  static const Strings items{"info",    "health", "memory", "nvlink", "dcgm",
                             "compute", "nccl",   "stress", "rdma",   "training"};
  return items;
}

const Strings& gemm_types() {
  static const Strings types{"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8"};
  return types;
}

const std::vector<TestKind>& test_kinds() {
  static const std::vector<TestKind> all = [] {
    std::vector<TestKind> kinds;
    Strings collectives = collective_names();
    collectives.insert(collectives.end(), {"reduce", "gather", "scatter", "hypercube", "alltoallv"});
    for (const std::string& name : collectives) kinds.push_back({name, "GB/s"});
    kinds.push_back({"ib_reach", "", Sense::none, Family::rdma});
    for (const char* verb : {"write", "read", "send", "atomic"}) {
      kinds.push_back({fmt::format("ib_{}_bw", verb), "GB/s", Sense::more, Family::rdma});
      kinds.push_back({fmt::format("ib_{}_lat", verb), "us", Sense::less, Family::rdma});
    }
    kinds.push_back({"concurrency", "it/s", Sense::more, Family::training});
    kinds.push_back({"batch", "samples/s", Sense::more, Family::training});
    kinds.push_back({"parallel", "samples/s", Sense::more, Family::training});
    add_node_tests(kinds);
    return kinds;
  }();
  return all;
}

const Strings& known_tests() {
  static const Strings tests = [] {
    Strings names;
    for (const TestKind& kind : test_kinds()) names.push_back(kind.name);
    return names;
  }();
  return tests;
}

const Strings& tabled_tests() {
  static const Strings tests = [] {
    Strings names = known_tests();
    std::erase_if(names, [](const std::string& name) {
      return !is_collective(name) && (!is_rdma_test(name) || name == "ib_reach");
    });
    return names;
  }();
  return tests;
}

const TestKind& kind_of(std::string_view test) {
  static const std::map<std::string_view, const TestKind*> by_name = [] {
    std::map<std::string_view, const TestKind*> kinds;
    for (const TestKind& kind : test_kinds()) kinds[kind.name] = &kind;
    return kinds;
  }();
  const auto found = by_name.find(test);
  return found == by_name.end() ? test_kinds().front() : *found->second;
}

double unit_factor(std::string_view unit, std::string_view test) {
  if (const std::string& own = unit_of_test(test); own != "GB/s" && own != "us") {
    if (lower(unit) == lower(own)) return 1;
    throw Error("'{}' is not a unit for {}; {}", unit, test, own.empty() ? "it has none" : "write " + own);
  }
  // Case matters: a Gb is an eighth of a GB.
  static const std::map<std::string, double, std::less<>> rates{{"GB/s", 1},
                                                                {"GB/sec", 1},
                                                                {"GBps", 1},
                                                                {"Gb/s", 0.125},
                                                                {"Gb/sec", 0.125},
                                                                {"Gbps", 0.125},
                                                                {"Gbit/s", 0.125},
                                                                {"GiB/s", 1.073741824},
                                                                {"MiB/s", 0.001048576},
                                                                {"MiB/sec", 0.001048576},
                                                                {"MB/s", 0.001}};
  static const std::map<std::string, double, std::less<>> times{{"us", 1}, {"usec", 1},   {"µs", 1},
                                                                {"μs", 1}, {"ns", 0.001}, {"ms", 1000}};
  const bool timed = unit_of_test(test) == "us";
  const auto& units = timed ? times : rates;
  const auto found = units.find(timed ? lower(unit) : std::string(unit));
  if (found != units.end()) return found->second;
  if (!timed && (lower(unit) == "gb/s" || lower(unit) == "gbps")) {
    throw Error("the unit '{}' could be bytes or bits; write GB/s or Gb/s", unit);
  }
  throw Error("'{}' is not a unit for {}; write {}", unit, test,
              timed ? "us, ns or ms" : "GB/s, Gb/s, MB/s or MiB/s");
}

}  // namespace shakedown
