#pragma once

#include "launch/acceptance/launchers/kubernetes/manifests.h"
#include "launch/acceptance/launchers/kubernetes/states.h"
#include "lib/core/clock.h"
#include "lib/core/process/process.h"

namespace shakedown {

/// The pods of one call of accept. It creates nothing until a host is wanted, and removes all that it has
/// created.
class Pods : Pinned {
 public:
  struct Pod {
    Node node;
    std::string name;
    std::string address;
    /// Once it has one, it is not tried again.
    std::optional<Absence> absence;
  };

  Pods(const Kubectl& kubectl, Manifests manifests, int patience_s)
      : kubectl_(kubectl), manifests_(std::move(manifests)), patience_s_(patience_s) {}
  ~Pods();

  /// Creates the pods that these hosts lack, and waits until each is ready or is known not to become so.
  void provide(const Strings& hosts);
  /// Asks Kubernetes about them. One that has ended, or has long not been ready, gets an absence.
  void refresh(const Strings& hosts);
  /// For a pod that Kubernetes calls ready, and that does not answer.
  void give_up(const std::string& host, const std::string& words);

  /// Only for a host that has been provided for.
  [[nodiscard]] const Pod& of(const std::string& host) const { return pods_.at(host); }
  [[nodiscard]] std::string name_for(const std::string& host) const;
  [[nodiscard]] const Manifests& manifests() const { return manifests_; }

 private:
  void begin(const Node& first);
  /// Whether the pod has been in trouble at every look for so long that it is given up.
  bool has_lasted(const std::string& host, bool in_trouble);
  void wait_until_ready(Strings hosts);
  void remove_all() const;
  void note_absences(const std::map<std::string, std::string>& reasons_by_host);

  const Kubectl& kubectl_;
  Manifests manifests_;
  int patience_s_;
  std::map<std::string, Pod> pods_;
  std::map<std::string, Stopwatch> in_trouble_for_;
  /// Held from the moment that the run's objects are this process's to remove.
  Descriptor claim_;
  std::optional<Command> heartbeat_;
};

}  // namespace shakedown
