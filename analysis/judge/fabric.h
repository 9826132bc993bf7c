#pragma once

#include <map>
#include <optional>

#include "analysis/run.h"
#include "lib/collective/ceiling.h"
#include "lib/profile/profile.h"

namespace shakedown {

/// What is known of the links of one run's hosts: from its inventory, else from --rails.
class Fabric {
 public:
  Fabric(const Run& run, const std::optional<Profile>& profile, const std::optional<Rails>& stated);

  /// Those of the group's weakest host, for its ceiling. No rails where they are not known.
  [[nodiscard]] NodeLinks links_of(const Group& group) const;

  /// For limits that are a share of the ceiling: those of the run's best host, so that a host which has lost
  /// a rail does not lower its own bar. With the rails unknown, the ones that the profile assumes.
  [[nodiscard]] NodeLinks links_for_limits(const Group& group) const;

  [[nodiscard]] const std::optional<Rails>& stated() const { return stated_; }
  [[nodiscard]] bool rails_assumed() const {
    return best_ == nullptr && gpu_links_.rails == 0 && assumed_.count > 0;
  }

 private:
  struct HostLinks {
    const Host* host = nullptr;
    NodeLinks links;
  };

  static NodeLinks with_gpus(const HostLinks& host, const Group& group);

  std::optional<Rails> stated_;
  NodeLinks gpu_links_;
  Rails assumed_;
  std::map<std::string, HostLinks> hosts_;
  const HostLinks* best_ = nullptr;
};

}  // namespace shakedown
