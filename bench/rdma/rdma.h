#pragma once

#include "lib/device/devices.h"
#include "lib/plan/rails.h"
#include "lib/plan/rdma_case.h"
#include "lib/runner/program.h"

namespace shakedown {

/// What the user asked of rdma_matrix. Whatever is empty takes a default that depends on the cluster.
struct RdmaSweep {
  Tests tests;
  std::vector<RdmaPattern> patterns;
  /// Of the default patterns, only the first.
  bool basic = false;
  NamedPorts devices;
  bool all_pairs = false;
  /// Measure the slower ports too, as evidence.
  bool side_ports = false;
  std::optional<std::uint64_t> min_bytes;
  std::optional<std::uint64_t> max_bytes;
  std::uint64_t factor = 2;
  std::optional<double> duration_s;
  std::optional<int> iterations;
  /// Where these are not given, NCCL's own settings decide.
  std::optional<int> queue_pairs;
  std::optional<int> service_level;
  std::optional<int> traffic_class;

  /// The settings that all cases share.
  RdmaCase settings;

  /// Bound to this object.
  Options options();
};

/// --devices and --host-devices, bound to `devices`.
Options device_options(NamedPorts& devices);

/// Those that rdma_matrix can run.
Tests rdma_tests();

/// Throws, saying what to do, if there is no port to test.
Plan plan_rdma(const RdmaSweep& sweep, const Cluster& cluster);

/// A SpareRound. A pair that was slow beside the others may only have shared an uplink with them, so it runs
/// again: alone, unless there are more such pairs than rounds. A narrowing case runs on one slow pair in each
/// round.
std::vector<std::vector<int>> retest_round(const RecordedRun& recorded, const Block& block,
                                           std::size_t round);

/// Which ports and GPUs of one host a case's rails stand for.
struct OwnPorts {
  std::string host;
  std::map<int, std::string> ports;
  /// The UUID of the GPU nearest to each, for GPU memory.
  std::map<int, std::string> gpus;
  /// Each GPU's PCI address, by its UUID.
  std::map<std::string, std::string> addresses;
  /// The host's NCCL_IB_* settings.
  Environment nccl;
};
SHAKEDOWN_DECLARE_JSON(OwnPorts);

/// Runs RDMA cases. A link that fails is recorded as a fault of its flow, so that the other flows go on, and
/// is not tried again. In a build without libibverbs every flow is skipped, saying so.
JobHandler rdma_handler();

Program rdma_program();

}  // namespace shakedown
