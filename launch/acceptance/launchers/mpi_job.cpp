#include "analysis/import/run_folder/record.h"
#include "launch/acceptance/launchers/mpirun.h"

namespace shakedown {
namespace {

/// In pods that an operator has made, and has listed in Open MPI's default hostfile. Its hosts are the nodes
/// of those pods.
class MpiJobLauncher final : public MpirunLauncher {
 public:
  explicit MpiJobLauncher(const LauncherOptions& options) : MpirunLauncher(options) {
    for (const HostAnswer& pod : Launcher::probe(default_hostfile(), {}, std::nullopt)) {
      // A pod that does not answer cannot say where it is, so it stands under its own name.
      const std::string& node = pod.name.empty() ? pod.address : pod.name;
      if (pods_.emplace(node, pod.address).second) {
        nodes_.push_back(node);
      } else {
        print_line(fmt::format("{} is a second pod on the node {}, and is not used", pod.address, node));
      }
    }
  }

  [[nodiscard]] Strings own_hosts() const override { return nodes_; }

  [[nodiscard]] bool may_use(const std::string& host) const override { return pods_.contains(host); }

  [[nodiscard]] Invocation start(const Strings& hosts, int ranks_each,
                                 const Strings& program) const override {
    Strings pods;
    for (const std::string& host : hosts) {
      const std::string& pod = may_use(host) ? pods_.at(host) : host;
      // This pod is the newest, and DNS may not know it yet.
      pods.push_back(is_same_host(pod, this_machine()) ? "localhost" : pod);
    }
    Invocation launch = mpirun_on(pods, pods.size(), ranks_each, program, process_environment());
    launch.variables["OMPI_MCA_orte_default_hostfile"] = "none";
    return launch;
  }

  /// From inside a pod, a node that died cannot be told from a pod that was deleted. So no silence fails a
  /// node.
  [[nodiscard]] std::vector<HostAnswer> probe(const Strings& hosts, const HostNeeds& needs,
                                              std::optional<int> patience_s) const override {
    std::vector<HostAnswer> answers = Launcher::probe(hosts, needs, patience_s);
    for (HostAnswer& answer : answers) {
      if (answer.absence && answer.absence->cause == Absence::Cause::no_answer)
        answer.absence->cause = Absence::Cause::pod;
      if (answer.name.empty() || is_same_host(answer.name, answer.address)) continue;
      answer = {.address = answer.address,
                .absence = Absence{answer.address, Absence::Cause::pod, "its pod is now on " + answer.name}};
    }
    return answers;
  }

 private:
  Strings nodes_;
  /// By node.
  std::map<std::string, std::string> pods_;
};

}  // namespace

std::unique_ptr<Launcher> make_mpi_job(const LauncherOptions& options) {
  return std::make_unique<MpiJobLauncher>(options);
}

}  // namespace shakedown
