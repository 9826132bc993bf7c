#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/cluster/catalogue.h"
#include "lib/core/text.h"
#include "lib/core/units.h"
#include "lib/model/metric.h"

namespace shakedown {

/// A set of counts, written like "8", "1,2", "3-4" or "5+". Empty means any.
struct CountSet {
  struct Range {
    int least = 0;
    int most = 0;
  };
  std::vector<Range> ranges;
  /// Written "all": the whole cluster. Its range is none until `Profile::for_fleet_of` sets it.
  bool all = false;

  static CountSet parse(std::string_view text);
  [[nodiscard]] bool includes(int count) const;
  [[nodiscard]] std::string text() const;
};

/// The cases that a limit or a requirement is about.
struct Selector {
  Tests tests;
  CountSet nodes;
  CountSet gpus_per_node;
  /// Only the results of this program; empty for any.
  std::string program;
  /// Its test is one that only that program can declare, and no results of the program are at hand.
  bool undeclared = false;
  /// Empty for the variant that the profile gates.
  std::string variant;

  [[nodiscard]] bool matches(const Test& test, const Shape& shape, const std::string& by_program) const;
  /// "allreduce 2x8", or "allreduce with 8 GPUs per node".
  [[nodiscard]] Message describe(const Test& test) const;
};

/// Which figure of a size sweep is judged.
struct Statistic {
  /// `p99` is the 99th percentile of a latency, at the smallest size.
  enum class Kind { peak, plateau, smallest, largest, p99, size };
  Kind kind = Kind::peak;
  std::uint64_t bytes = 0;

  static Statistic parse(std::string_view text);
  /// The peak of a collective, the largest size of an RDMA bandwidth, and the smallest of a latency.
  static Statistic usual_for(const Test& test);
  [[nodiscard]] std::string text() const;
  bool operator==(const Statistic&) const = default;
};

/// So many ports of one rate, written like "4x400".
struct Rails {
  int count = 0;
  double gbit_s = 0;

  static Rails parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  bool operator==(const Rails&) const = default;
};

/// "2:1" or "2".
double parse_oversubscription(std::string_view text);

struct Limit {
  enum class Kind { at_least, at_most, share_of_ceiling };

  Selector selector;
  Kind kind = Kind::at_least;
  /// In the test's unit, or a fraction of the ceiling.
  double value = 0;
  Statistic statistic;
  /// A sweep that stops short of this size may not have reached its speed, so it can pass but not fail.
  std::uint64_t from_bytes = 0;
  /// The fraction by which a result may miss and still pass.
  double tolerance = 0;
  std::string source;
  bool required = false;
  /// Every pair of hosts must have been measured.
  bool all_pairs = false;
  /// It stands for "healthy", so it is lowered where the run's algorithm, rails or size make less healthy.
  bool follows_run = false;
  /// No healthy figure is known, so it lies far below any. Meeting it leaves the speed not judged, and a miss
  /// is in doubt.
  bool floor = false;
  /// The rails that such a limit's figure was set for.
  Rails for_rails;
  /// Where the contract states it.
  std::string clause;
  /// The unit that it was written in, if that is not the test's own. Reports quote figures in it.
  std::string quoted_in;
  /// Only for hosts under one leaf, or only for those across the spine.
  enum class Path { any, leaf, spine };
  Path path = Path::any;
  /// It is for the mean of so many runs.
  int runs = 1;

  /// "ib_write_lat p99 across the spine".
  [[nodiscard]] Message describe(const Test& test) const;
};
inline constexpr std::array path_names{"any", "leaf", "spine"};

/// The machines that a profile was written for. Zero or empty where it does not say.
struct Hardware {
  Strings pci_ids;
  /// As the driver reports them less "NVIDIA", for inputs with no PCI id. A final * matches any ending.
  Strings gpu_names;
  int gpus_per_node = 0;
  double nvlink_gb_s = 0;
  bool nvlink_reduces = false;
  double pcie_gb_s = 0;
  Rails rails;
  /// What node_check accepts. A final * matches any ending, and ">=550.90" that version or a later one.
  Strings drivers;
  Strings vbios;
  NvlinkKind nvlink = NvlinkKind::switched;
  /// How many nodes a rack joins by NVLink.
  int domain_nodes = 0;
  /// What healthy GPUs reach: of one's NVLink in a ring, and of the ceiling in an allreduce with NVLS.
  double ring_share = 0;
  double nvls_share = 0;
  /// By design, a leaf's hosts can send this many times what its uplinks carry.
  double oversubscription = 0;
  /// The switches choose a path for each packet, whatever their tables say.
  bool adaptive_routing = false;
  /// Of the rails' adapters, in the form of `drivers`.
  Strings firmware;
  /// Where the contract states the driver, the VBIOS and the firmware.
  std::string clause;
};

struct Profile {
  std::string name;
  std::string description;
  /// Shown in every report that uses the profile.
  std::string caution;
  /// The variant that the limits gate.
  std::string variant = "pxn_on";
  /// A GPU profile says nothing about a rehearsal or the MPI backend, and never passes them.
  bool needs_gpus = true;
  /// May be picked by GPU model when none is named. A profile that the user names has this cleared.
  bool automatic = false;
  /// It was picked for inputs that do not show whether the hosts are boards of four, which have another
  /// profile.
  bool may_be_boards_of_four = false;
  /// Whether large sizes that fall far below the peak fail a case, or are only reported.
  bool collapse_fails = false;
  /// The share by which a part may be slower than its peers; unknown if the profile does not say.
  double behind_peers = unknown;
  /// What traffic between nodes must use: "rdma", "gpudirect", or empty for anything.
  std::string transport;
  Hardware hardware;
  std::vector<Selector> required;
  /// The items of node_check that must be tested.
  Strings required_items;
  /// Of the limits that match a case, the last one for each statistic applies.
  std::vector<Limit> limits;
  /// The files that it was read from: its own, and those that it extends.
  Strings origins;

  /// The share of the hosts that the contract wants to pass, and where it says so. It changes no verdict.
  double hosts_passing = unknown;
  std::string hosts_passing_clause;

  /// Those that apply to a case that stands for `variants`, the last in the profile first.
  [[nodiscard]] std::vector<const Limit*> limits_for(const Test& test, const Shape& shape,
                                                     const std::string& program,
                                                     const Strings& variants = {}) const;
  /// With "nodes: all" meaning a group of most of so many hosts, since some may have been left out.
  [[nodiscard]] Profile for_fleet_of(std::size_t hosts) const;
};

}  // namespace shakedown
