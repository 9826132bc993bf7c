#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "analysis/model/report.h"

namespace shakedown {

/// An index into the ledger's hosts, which are in natural order.
using HostId = std::size_t;

/// Those of its inventory, its groups and its errors.
Strings hosts_named_by(const Run& run);

/// What stands against each host that any input names. Entries are only ever added, and a host's verdict is
/// its worst, so no input can take back what another has shown and their order cannot matter.
class HostLedger {
 public:
  struct Charge {
    Verdict status = Verdict::incomplete;
    Action action = Action::retest;
    Message reason;
    /// The part of the profile that it is about, if one.
    std::optional<Area> area;
  };

  /// Throws unless `without` leaves some of the inputs' hosts out, and not all.
  HostLedger(const Inputs& inputs, const Strings& without);

  /// Nothing is charged to such a host, and it gets no verdict.
  [[nodiscard]] bool is_left_out(HostId host) const { return left_out_.contains(host); }
  [[nodiscard]] std::size_t kept_count() const { return count() - left_out_.size(); }

  [[nodiscard]] std::size_t count() const { return names_.size(); }
  [[nodiscard]] HostId id_of(const std::string& host) const { return ids_.at(host); }
  [[nodiscard]] const std::string& name_of(HostId host) const { return names_.at(host); }
  /// Each once, ascending. For none, `nameless()`.
  [[nodiscard]] std::vector<HostId> ids_of(const Strings& hosts) const;
  /// Stands for the hosts of all results that name none.
  [[nodiscard]] HostId nameless() const { return names_.size(); }

  /// A charge against `nameless()` may be about any host, so it keeps them all from passing.
  void charge(HostId host, const Charge& charge);
  void charge(const Strings& hosts, const Charge& charge);
  /// A fault that is the cluster's, and that no host is known to have.
  void fail_cluster() { cluster_ = Verdict::fail; }
  void hold_cluster();
  /// That the host has a result in this part which stands.
  void credit(HostId host, const Area& area, Status status);

  [[nodiscard]] bool is_charged(HostId host) const { return !accounts_.at(host).charges.empty(); }
  [[nodiscard]] bool has_results(HostId host) const {
    return std::ranges::any_of(accounts_.at(host).areas,
                               [](const auto& area) { return area.second != Status::skip; });
  }
  [[nodiscard]] bool has_failed(HostId host) const { return accounts_.at(host).to_mend != Action::accept; }
  [[nodiscard]] std::vector<HostVerdict> verdicts() const;
  [[nodiscard]] Verdict worst() const { return cluster_; }

 private:
  struct Account {
    /// Failures first, and then by their text. Only the first few are kept.
    std::set<std::pair<bool, Message>> charges;
    /// The strongest for failures, and for the rest.
    Action to_mend = Action::accept;
    Action to_complete = Action::accept;
    std::map<Area, Status> areas;
  };

  Strings names_;
  std::unordered_map<std::string, HostId> ids_;
  std::vector<Account> accounts_;
  std::set<HostId> left_out_;
  Verdict cluster_ = Verdict::pass;
};

}  // namespace shakedown
