#pragma once

#include "launch/acceptance/launchers/kubernetes/kubectl.h"
#include "launch/acceptance/launchers/launcher.h"

namespace shakedown {

inline constexpr const char* gpu_resource = "nvidia.com/gpu";

/// The objects of one run: a Secret, and a pod for each node.
class Manifests {
 public:
  /// Throws if the user's patch does not fit.
  Manifests(const KubernetesOptions& options, const Kubectl& kubectl);

  /// Of the Secret. Every pod's name begins with it.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Selects the pods of this run, and no others.
  [[nodiscard]] std::string selector() const;
  [[nodiscard]] std::string pod_name(const std::string& node) const;

  [[nodiscard]] Json secret(const std::string& key) const;
  [[nodiscard]] Json pod(const std::string& node, int gpus) const;

  /// Takes out the capabilities that Pod Security's baseline refuses.
  void keep_to_the_baseline();

 private:
  Json& container_of(Json& pod) const { return pod["spec"]["containers"][container_]; }

  std::string name_;
  bool uses_cordoned_nodes_;
  Json template_;
  /// Its place among the containers, since a patch may add others.
  std::size_t container_ = 0;
};

/// A private key that OpenSSH reads.
std::string new_ssh_key();

Json list_of(const Json& items);

}  // namespace shakedown
