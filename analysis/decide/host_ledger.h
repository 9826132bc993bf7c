#pragma once

#include "analysis/model/report.h"

namespace shakedown {

/// What stands against each host. Entries are only ever added, and a host's verdict is its worst, so no input
/// can take back what another has shown and their order cannot matter.
class HostLedger : public HostIndex {
 public:
  struct Charge {
    Verdict status = Verdict::incomplete;
    Action action = Action::retest;
    Message reason;
    std::optional<Area> area;
    /// Otherwise it is of a gap.
    bool of_a_fault = false;
  };

  explicit HostLedger(const HostIndex& hosts) : HostIndex(hosts), accounts_(count() + 1) {}

  /// Nothing is charged to a host that is left out. A charge against `nameless()` may be about any host, so
  /// it keeps them all from passing.
  void charge(HostId host, const Charge& charge);
  void worsen_cluster(Verdict status) {
    if (cluster_ != Verdict::fail && status != Verdict::pass) cluster_ = status;
  }
  /// That the host has a result in this area which stands.
  void credit(HostId host, const Area& area, Status status);

  [[nodiscard]] bool is_charged(HostId host) const { return !accounts_.at(host).charges.empty(); }
  [[nodiscard]] bool has_results(HostId host) const {
    return std::ranges::any_of(accounts_.at(host).areas,
                               [](const auto& area) { return area.second != Status::skip; });
  }
  [[nodiscard]] std::vector<HostVerdict> verdicts() const;
  [[nodiscard]] Verdict worst() const { return cluster_; }

 private:
  struct Account {
    /// Failures first, and then by their text. Only the first few are kept.
    std::set<std::pair<bool, Message>> charges;
    bool failed = false;
    /// The strongest for its faults, and for its gaps.
    Action to_mend = Action::retest;
    Action to_complete = Action::retest;
    std::map<Area, Status> areas;
  };

  std::vector<Account> accounts_;
  Verdict cluster_ = Verdict::pass;
};

}  // namespace shakedown
