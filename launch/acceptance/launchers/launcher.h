#pragma once

#include <memory>

#include "launch/acceptance/children.h"
#include "lib/cluster/absence.h"
#include "lib/core/process/mpirun.h"

namespace shakedown {

struct KubernetesOptions {
  std::string image;
  /// Empty for that of kubectl's context.
  std::string name_space;
  /// The name of a file, or empty.
  std::string pod_patch;
  /// The hosts were named, by the user or by a retest's plan, and so are used even if they are cordoned.
  bool uses_cordoned_nodes = false;
  /// The same for two calls only if the second goes on with the run of the first.
  std::string run;
  int patience_s = 600;
};

struct LauncherOptions {
  std::string name = variable("SHAKEDOWN_LAUNCHER", "mpirun");
  /// The user's own, such as a container's image.
  std::string flags = variable("SHAKEDOWN_LAUNCHER_FLAGS");
  std::string interface = variable(mpi_interface_variable);
  KubernetesOptions kubernetes;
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

  /// Where the hosts have this program of ours.
  [[nodiscard]] virtual std::string program_path(const std::string& name) const { return our_program(name); }

  /// Whether the first host works in the run folder itself. If not, the next two carry the files.
  [[nodiscard]] virtual bool shares_the_folder() const { return true; }
  /// Before a start. Returns what keeps the program from starting, if anything.
  [[nodiscard]] virtual std::string send_files(const Strings& /*hosts*/, const Strings& /*program*/) const {
    return "";
  }
  /// After it has ended. Returns why the results could not be had, if so.
  [[nodiscard]] virtual std::string fetch_results(const Strings& /*hosts*/) const { return ""; }
  /// Whether it knows, without starting anything, that one of them has gone.
  [[nodiscard]] virtual bool has_lost_any(const Strings& /*hosts*/) const { return false; }
  /// What it would create for a run on these hosts; empty if nothing.
  [[nodiscard]] virtual std::string manifests(const Strings& /*hosts*/, int /*assumed_gpus*/) const {
    return "";
  }

  /// As `start` gives it, with the secrets among the user's flags hidden.
  [[nodiscard]] std::string recordable_command(const Strings& hosts, int ranks_each,
                                               const Strings& program) const;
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

std::unique_ptr<Launcher> make_mpi_job(const LauncherOptions& options);
std::unique_ptr<Launcher> make_kubernetes(const LauncherOptions& options);
std::unique_ptr<Launcher> make_srun(const LauncherOptions& options);

/// The nodes of the Slurm job that this process is in; none outside one.
Strings slurm_allocation();
bool is_in_the_allocation(const std::string& host);
std::string this_machine();

/// Adds those of a hostfile or a list, each once and in the order given.
void add_hosts(Strings& hosts, const std::string& text);
/// Those of Open MPI's default hostfile; none if no variable names one.
Strings default_hostfile();

/// The command that makes a host answer, given the paths of the programs that it needs.
Strings probe_command(const Strings& programs, const std::string& directory);
/// Without their addresses.
std::vector<HostAnswer> answers_in(const std::string& output);
/// Nearly all hosts do not die at once.
void doubt_mass_silence(std::vector<HostAnswer>& answers);

/// "No answer from n2", with the launcher's words.
std::string describe(const Absence& absence);

/// A launcher may quote its flags in what it prints.
std::string without_secrets(std::string output, const LauncherOptions& options);

/// The line of a launcher's output that says most of why it failed.
std::string launchers_words(const std::string& output);

}  // namespace shakedown
