#pragma once

#include "analysis/import/results/outcomes.h"
#include "lib/model/part_reading.h"

namespace shakedown {

/// Gathers the cases of checks into one measurement for each test, with a group for each GPU or host.
class CheckImporter {
 public:
  CheckImporter(const Manifest& manifest, const Tests& declared, HostRange hosts = {});

  /// Sees every case, since any can report an Xid. Returns false for one whose figures are not a host's own.
  bool add(const Case& planned, const std::vector<Outcome>& outcomes);
  /// Adds what follows from the inventory, and from comparing the GPUs of a host.
  std::vector<Measurement> finish();

 private:
  Group& add_group(const Test& test, Group group);
  void add_figure(const Test& test, const Host& host, double value, const Message& note = "");
  void gather_xids(const RankReadings& readings, int rank, const std::string& item);
  void add_rank(const Case& planned, const Outcome& outcome, int rank);
  /// For `add_rises`, if the test is a counter whose rise is judged.
  void keep_counter(const Test& test, const Case& planned, const RankReadings& readings, int rank,
                    const PartReadings& parts);
  /// The parts that are clean share one group.
  void add_parts(const Test& test, int rank, PartReadings parts);
  void add_stray_notes(const Case& planned, const RankReadings& readings, const Group& blank);
  void add_dcgm(const RankReadings& readings, const Host& host);
  /// With nothing measured yet. All of a rank's groups share their names.
  const Group& blank_for(int rank);
  void add_xids();
  void add_rises();
  void add_failed_start(const Host& host);
  void add_inventory(const Host& host, std::size_t index);
  void compare_gpus(const Host& host, const std::map<Test, std::vector<Group*>>& groups);

  const Manifest& manifest_;
  const Cluster& cluster_;
  const Tests& declared_;
  HostRange hosts_;
  /// By rail.
  std::vector<double> best_rates_gbit_s_;
  std::map<Test, Measurement> by_test_;
  std::vector<Measurement> dcgm_;
  /// By rank, for those whose worker could watch.
  std::map<int, Messages> xids_;
  Strings items_;
  std::map<int, Group> blanks_;
  /// The readings of each counter, by rank.
  std::map<std::pair<std::string, int>, std::vector<Sample>> counters_;
  /// The same for the counters that a host has for each of its parts.
  std::map<std::pair<std::string, int>, std::vector<PartReadings>> part_counters_;
};

}  // namespace shakedown
