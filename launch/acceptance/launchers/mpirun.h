#pragma once

#include "launch/acceptance/launchers/launcher.h"

namespace shakedown {

/// Over ssh, or within a Slurm allocation through Slurm's daemons.
class MpirunLauncher : public Launcher {
 public:
  explicit MpirunLauncher(LauncherOptions options, Mpirun mpirun = Mpirun())
      : Launcher(std::move(options)), mpirun_(std::move(mpirun)) {}

  [[nodiscard]] Strings own_hosts() const override;
  [[nodiscard]] bool may_use(const std::string& host) const override;
  [[nodiscard]] Invocation start(const Strings& hosts, int ranks_each, const Strings& program) const override;

 protected:
  /// With no `named` hosts, the resource manager supplies them. The ranks get their settings from
  /// `environment`.
  [[nodiscard]] Invocation mpirun_on(const Strings& named, std::size_t count, int ranks_each,
                                     const Strings& program, Environment environment) const;

 private:
  Strings allocation_ = slurm_allocation();
  Mpirun mpirun_;
};

}  // namespace shakedown
