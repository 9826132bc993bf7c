#pragma once

#include <unordered_map>

#include "analysis/model/run.h"

namespace shakedown {

/// A host's place in the natural order of all.
using HostId = std::size_t;

/// Those of its inventory, its groups and its errors.
Strings hosts_named_by(const Run& run);

/// Each host as the latest results file that has it saw it, by its name.
std::map<std::string, const Host*, decltype(&natural_less)> latest_inventory(const std::vector<Run>& runs);

/// Every host that any input names.
class HostIndex {
 public:
  HostIndex() = default;
  /// Throws unless `without` leaves some of the inputs' hosts out, and not all.
  HostIndex(const Inputs& inputs, const Strings& without);

  /// Such a host gets no verdict.
  [[nodiscard]] bool is_left_out(HostId host) const { return left_out_.contains(host); }
  [[nodiscard]] std::size_t kept_count() const { return count() - left_out_.size(); }
  [[nodiscard]] std::size_t count() const { return names_.size(); }
  [[nodiscard]] HostId id_of(const std::string& host) const { return ids_.at(host); }
  [[nodiscard]] const std::string& name_of(HostId host) const { return names_.at(host); }
  /// Each once, ascending. For none, `nameless()`.
  [[nodiscard]] std::vector<HostId> ids_of(const Strings& hosts) const;
  /// Stands for the hosts of all results that name none.
  [[nodiscard]] HostId nameless() const { return names_.size(); }

 private:
  Strings names_;
  std::unordered_map<std::string, HostId> ids_;
  std::set<HostId> left_out_;
};

/// A host, with its port if the test is of one.
struct End {
  HostId host = 0;
  std::string port;

  auto operator<=>(const End&) const = default;
};

/// The distinct ends of a group, the initiator of an RDMA test first.
std::vector<End> ends_of(const GroupRef& ref, const HostIndex& hosts);

}  // namespace shakedown
