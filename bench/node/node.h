#pragma once

#include "lib/device/devices.h"
#include "lib/plan/rails.h"
#include "lib/runner/check.h"

namespace shakedown {

/// The settings that the plan stores with every one of node_check's own cases.
struct NodeCase {
  double stress_s = 1800;
  /// For each type's sustained rate.
  double gemm_s = 3;
  int gemm_size = 8192;
  /// Of the GPU's free memory.
  double pattern_share = 0.95;
  int dcgm_level = 3;
  /// 0 for the level's own.
  double dcgm_timeout_s = 0;
  /// Each item runs in the short form that --gate uses.
  bool brief = false;
};
SHAKEDOWN_DECLARE_JSON(NodeCase);

struct NodeSweep : NodeCase {
  double corruption_s = 120;
  double training_s = 10;
  double rdma_s = 1;
  std::uint64_t nccl_factor = 2;
  NamedPorts devices;
  bool gate = false;
  /// Empty for all the items.
  std::string part;
};

/// Each file in checks/ has one of these, which adds its item to node_check.
struct Registration {
  /// Items run in the order of their `place`, and what takes longest comes last. The sweep outlives the
  /// check, and has its final values when that is planned.
  Registration(int place, Check (*make)(const NodeSweep&)) noexcept;
};

/// Runs the brief items on this host, has analyze judge them, and prints its one line. `arguments` are those
/// of the launch.
ExitCode run_gate(const RunOptions& options, Strings arguments);

/// Drops the items that this host has no hardware for, and puts the loads into one worker: a context for each
/// would take longer than they do.
void shorten_for_the_gate(Plan& plan);

/// One of the items, for another program to run. `sweep` must outlive it.
Check node_item(std::string_view name, const NodeSweep& sweep);

Devices real_devices();
Program node_program(Devices devices = real_devices());

/// For the vote among like GPUs. Only those of one model and `setup` are compared. `hashes` has a line
/// "NAME=HASH" for each computation.
void put_hashes(const CheckJob& item, const std::string& setup, const std::string& hashes);

/// Nothing if this user may not read it.
std::optional<std::string> kernel_log_text();

/// What keeps a host's GPUs from sharing memory with other hosts' over NVLink.
Strings imex_faults(const Path& root = "/");

}  // namespace shakedown
