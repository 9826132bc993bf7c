#pragma once

#include "analysis/model/diagnosis.h"

namespace shakedown {

/// What a later group must be to take the place of an earlier one. All of it follows from the earlier group
/// and the fault that it shows: the same case through the same part, at least as hard, and reaching the mark.
class RetestCondition {
 public:
  /// `fault` is null for a group that is evidence of none.
  RetestCondition(const Evidence& earlier, const Fault* fault, const Topology& topology);

  /// The hosts that must each have run it again.
  [[nodiscard]] const Strings& hosts() const { return hosts_; }
  /// What a later run of the same case by that host lacks, worded to follow "the retest"; empty if nothing.
  [[nodiscard]] Message lack_of(const GroupRef& later, const std::string& host) const;
  /// "allreduce 2x8 at 8 GiB, reaching 440.00 GB/s".
  [[nodiscard]] Message text() const;
  /// Where no limit was missed, the figure from which it is like its peers again; unknown if it never was
  /// behind.
  [[nodiscard]] double peer_mark() const { return peer_mark_; }
  /// The fault is on the way between the hosts, so the load on that way matters.
  [[nodiscard]] bool is_between_hosts() const;
  /// For such a fault: the groups that ran through it at the same time, this one included.
  [[nodiscard]] std::vector<const Group*> crowd() const { return crowd_of(earlier_); }
  [[nodiscard]] bool needs_same_hosts() const { return same_hosts_; }

 private:
  void derive_size();
  [[nodiscard]] bool needs_load() const;
  [[nodiscard]] Message lack_in_place(const GroupRef& later, const std::string& host) const;
  [[nodiscard]] Message lack_in_hardness(const GroupRef& later) const;
  [[nodiscard]] Message lack_in_outcome(const GroupRef& later) const;
  [[nodiscard]] bool crosses(const Strings& hosts) const;
  [[nodiscard]] std::vector<const Group*> crowd_of(const GroupRef& ref) const;

  Evidence earlier_;
  const Fault* fault_;
  const Topology& topology_;
  Strings hosts_;
  bool same_hosts_ = false;
  /// The size at which it went wrong. With `just_there_`, a sweep that begins above it will not do.
  std::uint64_t bytes_ = 0;
  bool just_there_ = false;
  double peer_mark_ = unknown;
};

/// Whether an item of a later run was planned to be as long and as large, and in the same place.
bool is_as_heavy(const Run& later, const Run& earlier, const std::string& item);
/// The same for all the items of the earlier run.
bool is_as_heavy(const Run& later, const Run& earlier);

/// What must be measured again to close the fault, worded to follow "To close it:".
Message retest_for(const Judgement& judgement, const Diagnosis& diagnosis, const Fault& fault);

/// For another tool's reading, the item of node_check that measures the same.
const std::string& item_of(const Measurement& measurement);

}  // namespace shakedown
