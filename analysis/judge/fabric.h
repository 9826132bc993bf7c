#pragma once

#include <map>
#include <optional>

#include "analysis/judge/judge.h"
#include "analysis/model/conditions.h"
#include "lib/model/ceiling.h"
#include "lib/model/profile/profile.h"

namespace shakedown {

/// Whether a group lies under one leaf, or across the spine, as `path` asks. Nothing if the topology does not
/// say.
std::optional<bool> is_on_path(const Topology& topology, const Group& group, Limit::Path path);

/// What is known of the links of one run's hosts.
class Fabric {
 public:
  /// Where the rails that limits are set by come from, the most certain first.
  enum class Source { flag, inventory, profile, guess, none };

  Fabric(const Run& run, const std::optional<Profile>& profile, const JudgeOptions& options);

  /// Settles how many of a group's nodes NVLink joins: by the flag, the inventory, NCCL's log, or else a
  /// guess.
  void find_domain(Conditions& conditions, const Shape& shape, const Group& group) const;
  /// For a ceiling: those of the group's weakest host, else those of --rails. No rails where neither says.
  [[nodiscard]] NodeLinks links_of(const Group& group) const;

  /// For limits: those of --rails, else of the run's best host, so that a host which has lost a rail does not
  /// lower its own bar, else the profile's.
  [[nodiscard]] NodeLinks links_for_limits(const Group& group) const;

  /// The share of a group's traffic that needs an uplink; unknown unless the topology has all its hosts.
  [[nodiscard]] double share_crossing(const Measurement& measurement, const Group& group) const;
  [[nodiscard]] std::optional<bool> is_on_path(const Group& group, Limit::Path path) const {
    return shakedown::is_on_path(*topology_, group, path);
  }
  [[nodiscard]] double unstated_ratio() const { return unstated_ratio_; }

  [[nodiscard]] Source source() const { return source_; }
  [[nodiscard]] bool rails_assumed() const { return source_ == Source::profile || source_ == Source::guess; }
  [[nodiscard]] const std::optional<Rails>& stated() const { return stated_; }

  /// The profile's, unless it was picked automatically and the hosts divide as much among more ports.
  [[nodiscard]] const Rails& wanted() const { return assumed_; }
  /// How many rails each host must show; 0 if nothing says.
  [[nodiscard]] int rails_required() const;

  /// Soft-RoCE and its like report a rate that has nothing to do with what they can carry.
  [[nodiscard]] bool emulated() const { return emulated_; }

 private:
  struct HostLinks {
    const Host* host = nullptr;
    NodeLinks links;
  };

  void add_host(const Host& host);
  static NodeLinks with_gpus(const HostLinks& host, const Group& group);

  std::optional<Rails> stated_;
  NodeLinks gpu_links_;
  Rails assumed_;
  bool automatic_ = false;
  Source source_ = Source::none;
  bool emulated_ = false;
  std::map<std::string, HostLinks> hosts_;
  const HostLinks* best_ = nullptr;
  std::optional<int> stated_domain_;
  int usual_domain_ = 0;
  const Topology* topology_;
  double unstated_ratio_;
  /// Of the hosts that are in one.
  std::map<std::string, std::string> cliques_;
};

NodeLinks with_rails(NodeLinks links, const Rails& rails);

/// The links as a run used them.
NodeLinks as_used(NodeLinks links, const Conditions& conditions, const Measurement& measurement);

/// Whether a host with fewer rails than `expected` looks built that way: it has a half or a quarter of them,
/// and too few ports down to make up the rest.
bool fewer_by_design(std::ptrdiff_t rails, std::ptrdiff_t expected, const Host& host);

}  // namespace shakedown
