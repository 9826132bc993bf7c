#pragma once

#include <functional>

#include "lib/core/error.h"
#include "lib/core/process/mpirun.h"
#include "lib/core/process/process.h"

namespace shakedown {

namespace fs = std::filesystem;

/// A variable of the environment. An empty one counts as unset.
std::string variable(const std::string& name, const std::string& otherwise = "");
/// Where one of our programs is: in SHAKEDOWN_BIN, or else beside this one.
std::string our_program(const std::string& name);
/// Byte for byte; empty if there is no such file.
std::string content_of(const Path& path);

/// From here on, SIGINT, SIGTERM and SIGHUP only make `interrupted` true.
void defer_signals();
bool interrupted();

/// Returns the exit status. While it runs, `wanted` is asked often; at a no, its process group is ended.
int run_child(Strings command, int output, int errors, const std::function<bool()>& wanted = {});

/// Holds back mpirun's banners about an exit code, until it is known whether the code is a verdict.
class BannerFilter {
 public:
  /// Returns the whole lines that are now known to be no such banner.
  std::string pass(std::string_view text);
  /// What is still to be shown, once the launcher has ended with this status.
  [[nodiscard]] std::string rest(int status) const;

 private:
  std::string banners_;
  std::string held_;
  std::size_t held_lines_ = 0;
  std::string unfinished_;
};

/// Runs a launcher with its standard error through such a filter, and returns its exit status.
int run_without_banners(const Strings& command);

/// Where ranks start, and by what.
struct Launcher {
  /// With none: the Slurm allocation, or else this machine.
  Strings hosts;
  std::string name = variable("SHAKEDOWN_LAUNCHER", "mpirun");
  /// The user's own, such as a container's image.
  std::string flags = variable("SHAKEDOWN_LAUNCHER_FLAGS");
  std::string interface = variable(mpi_interface_variable);

  [[nodiscard]] int nodes() const;
  /// The command that starts `program` so many times on every node. It sets the variables that the command
  /// needs. Throws if this launcher cannot.
  [[nodiscard]] Strings command(int ranks_per_node, const Strings& program) const;
};

/// What the user asked for.
struct Request {
  Launcher launcher;
  std::string preset = "full";
  std::string profile;
  /// The profile as YAML, with all that it extends.
  std::string limits;
  std::optional<int> gpus;
  /// False if the hosts were asked for their GPUs, and none answered.
  bool reached = true;
  std::optional<int> patience_s;
  std::string folder;
  bool start_anew = false;
  std::string node_flags, rdma_flags, nccl_flags, storage_flags;
  /// The text of each file that --topology named.
  Strings topologies;
  bool captures_topology = true;
  /// The hosts to measure again, in the folder of an earlier run.
  Strings retest;
  std::string cluster_name;
  /// 0 for no soak.
  double soak_s = 0;
  bool dry_run = false;
  /// For storage_check; empty for none.
  std::string directory;
};

/// Nothing, once it has answered --help or --version.
std::optional<Request> read_request(const Strings& arguments);
/// The most that any host shows, so that one which has lost a GPU stands out. If no host answers, it shows
/// what the launcher said and returns nothing.
std::optional<int> count_gpus(const Launcher& launcher, std::optional<int> patience_s);

/// Throws if the hosts answer and none has it. A run's folder keeps its first directory, and so would keep a
/// slip.
void require_directory(const Launcher& launcher, std::optional<int> patience_s, const std::string& directory);

/// Chooses the folder, makes it the working one, and returns the lock on it.
File open_run_folder(Request& request);
/// Keeps the topology among the results: the user's, or else what the InfiniBand tools and Slurm show. That
/// is done once for a folder, since the plans follow it. Returns the flags that pass it to a program.
std::string capture_topology(const Request& request, const Launcher& launcher);

/// The first pass over a cluster, or a retest.
struct Pass {
  /// Where its results go, and what its logs' names end in.
  Path results = "results";
  std::string suffix;
  /// Without the hosts that have died.
  Launcher launcher;
  /// Those that owe node_check, if not all do.
  std::optional<Strings> node_hosts;
  bool rdma = true;
  bool collectives = true;
  bool soak = true;
  bool storage = true;
  /// The search runs though nothing falls short, since only its pairs may have shown the fault.
  bool repeats_the_search = false;
};

/// One launch of one program.
struct Stage {
  enum class When { always, after_rdma, after_the_network, after_a_miss };

  std::string name;
  int ranks_per_node = 1;
  /// The program and its flags.
  std::string line;
  When when = When::always;
  /// Further arguments, which may hold blanks.
  Strings paths;

  [[nodiscard]] Strings words() const {
    Strings all = split(line, " \t\n");
    all.insert(all.end(), paths.begin(), paths.end());
    return all;
  }
};

/// In running order. `shared_flags` give them the profile, and `topology_flags` the switches.
std::vector<Stage> stages_of(const Request& request, const Pass& pass, const std::string& shared_flags,
                             const std::string& topology_flags);
/// Prints them with their times, and starts nothing on any host. Throws if a program refuses its flags.
void print_stages(Request request);

/// Takes these hosts, and those that an earlier call found dead, out of the pass, and leaves a note of them
/// among its results.
void shed_dead_hosts(Pass& pass, const Strings& more);

/// Those of a list that cannot start a process and answer. None if it is this machine that seems cut off.
Strings dead_hosts(const Launcher& launcher, std::optional<int> patience_s);

/// The folder and the options of the run that --retest adds to. Throws if there is none.
void recall_run(Request& request);

/// What the hosts of --retest still owe, with healthy partners for it.
Pass plan_retest(const Request& request);

/// Runs the stages that have not finished, and says whether a further call would have nothing to do.
bool measure(const Request& request, const Pass& pass);
/// Where the bundle of a run's folder goes. Throws if a file that is no bundle is there already.
Path bundle_of(const Path& folder);

/// Writes the reports and the bundle, and returns the verdict's code.
int hand_over(const Request& request);

}  // namespace shakedown
