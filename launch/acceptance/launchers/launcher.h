#pragma once

#include <memory>

#include "launch/acceptance/children.h"
#include "lib/cluster/absence.h"
#include "lib/core/process/mpirun.h"

namespace shakedown {

struct LauncherOptions {
  std::string name = variable("SHAKEDOWN_LAUNCHER", "mpirun");
  /// The user's own, such as a container's image.
  std::string flags = variable("SHAKEDOWN_LAUNCHER_FLAGS");
  std::string interface = variable(mpi_interface_variable);
};

/// What a host must have to take part.
struct HostNeeds {
  /// Those of ours that must start there.
  Strings programs;
  /// Only reported; empty for none.
  std::string directory;
};

/// What became of asking one host.
struct HostAnswer {
  std::string address;
  /// What it calls itself; empty if it did not answer.
  std::string name;
  int gpus = 0;
  bool has_directory = false;
  std::optional<Absence> absence;
};

/// A way to start ranks on some hosts. Hosts go by their addresses here.
class Launcher {
 public:
  explicit Launcher(LauncherOptions options) : options_(std::move(options)) {}
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  /// Those that are tested when none is named.
  [[nodiscard]] virtual Strings own_hosts() const = 0;
  /// Whether it may use the host at all, as opposed to whether that answers.
  [[nodiscard]] virtual bool may_use(const std::string& host) const = 0;
  /// The command that starts `program` so many times on each host. Ending that command stops the ranks.
  [[nodiscard]] virtual Invocation start(const Strings& hosts, int ranks_each,
                                         const Strings& program) const = 0;
  /// One answer for each host, in their order. By default, from a script that it starts on them.
  [[nodiscard]] virtual std::vector<HostAnswer> probe(const Strings& hosts, const HostNeeds& needs,
                                                      std::optional<int> patience_s) const;

  [[nodiscard]] const LauncherOptions& options() const { return options_; }

 protected:
  /// Adds the user's flags, the program, and the variable that tells the ranks which network MPI is to take.
  [[nodiscard]] Invocation with_program(Invocation launcher, const Strings& program) const;
  [[nodiscard]] std::string network_for(const Strings& program) const;

 private:
  LauncherOptions options_;
};

/// Throws if there is none of that name, or if it cannot be used here.
std::unique_ptr<Launcher> make_launcher(const LauncherOptions& options);

std::unique_ptr<Launcher> make_mpirun(const LauncherOptions& options);
std::unique_ptr<Launcher> make_srun(const LauncherOptions& options);

/// The nodes of the Slurm job that this process is in; none outside one.
Strings slurm_allocation();
bool is_in_the_allocation(const std::string& host);
std::string this_machine();

/// "No answer from n2", with the launcher's words.
std::string describe(const Absence& absence);

/// A launcher may quote its flags in what it prints.
std::string without_secrets(std::string output, const LauncherOptions& options);

/// The line of a launcher's output that says most of why it failed.
std::string launchers_words(const std::string& output);

}  // namespace shakedown
