// One pod on each node, driven through kubectl. mpirun runs in the first host's pod, and reaches the others
// by ssh.

#include <sstream>

#include "launch/acceptance/launchers/kubernetes/files.h"
#include "launch/acceptance/launchers/kubernetes/pods.h"
#include "launch/acceptance/launchers/mpirun.h"
#include "lib/core/clock.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

/// sshd and kubectl both leave out the variables that the pod's own script has set.
constexpr const char* enter_the_pod = R"(. /run/shakedown/environment; cd /run/shakedown/work; exec "$@")";
constexpr const char* run_mpirun =
    R"(cd /run/shakedown; . ./environment; . ./settings; echo $$ >mpirun.pid; cd work; exec "$@")";

/// Those of this machine that the ranks need. Its libraries are not among them.
Environment settings_for_the_ranks() {
  Environment all = process_environment();
  Environment settings;
  for (const std::string& name : forwarded_variables(all))
    if (name != "LD_LIBRARY_PATH") settings[name] = all[name];
  return settings;
}

class KubernetesLauncher final : public MpirunLauncher {
 public:
  explicit KubernetesLauncher(const LauncherOptions& options)
      : MpirunLauncher(options, Mpirun("mpirun", false)),
        kubectl_(options.kubernetes.name_space),
        pods_(kubectl_, Manifests(options.kubernetes, kubectl_), options.kubernetes.patience_s) {}

  [[nodiscard]] Strings own_hosts() const override {
    Strings hosts;
    for (const Node& node : read_nodes(kubectl_))
      if (node.has_gpus) hosts.push_back(node.name);
    if (hosts.empty())
      throw Error("no node offers {}. Install NVIDIA's device plugin or GPU Operator", gpu_resource);
    return hosts;
  }

  [[nodiscard]] bool may_use(const std::string& /*host*/) const override { return true; }
  [[nodiscard]] bool shares_the_folder() const override { return false; }
  [[nodiscard]] std::string program_path(const std::string& name) const override { return name; }

  [[nodiscard]] Invocation start(const Strings& hosts, int ranks_each,
                                 const Strings& program) const override {
    Strings words = program;
    std::ranges::transform(words.begin() + 1, words.end(), words.begin() + 1, as_in_the_pod);
    return in_pod(hosts.at(0), run_mpirun,
                  mpirun_on(hosts, hosts.size(), ranks_each, words, settings_for_the_ranks()).words);
  }

  [[nodiscard]] std::vector<HostAnswer> probe(const Strings& hosts, const HostNeeds& needs,
                                              std::optional<int> patience_s) const override {
    // Kubernetes takes about a minute to notice that a node has died.
    constexpr double time_to_notice_s = 100;
    pods_.provide(hosts);
    std::map<std::string, HostAnswer> by_host;
    std::map<std::string, std::string> silent;
    for (const std::string& host : hosts) silent[host];
    // A first round of many hosts takes long, and does not count.
    std::optional<Stopwatch> waited;
    for (; !silent.empty() && !interrupted(); sleep_seconds(silent.empty() ? 0 : 2)) {
      pods_.refresh(hosts);
      if (waited && waited->seconds() > time_to_notice_s) {
        for (const auto& [host, words] : silent)
          if (!pods_.of(host).absence) pods_.give_up(host, words);
      }
      std::erase_if(silent, [&](const auto& one) { return pods_.of(one.first).absence.has_value(); });
      ask(silent, by_host, needs, std::min(patience_s.value_or(60), 60));
      if (!waited) waited.emplace();
    }
    std::vector<HostAnswer> answers;
    for (const std::string& host : hosts) {
      HostAnswer& answer = answers.emplace_back(
          pods_.of(host).absence ? HostAnswer{.absence = pods_.of(host).absence} : by_host[host]);
      answer.address = host;
      if (answer.absence) answer.absence->host = host;
    }
    doubt_mass_silence(answers);
    return answers;
  }

  [[nodiscard]] std::string send_files(const Strings& hosts, const Strings& program) const override {
    std::map<std::string, std::string> addresses;
    for (const std::string& host : hosts) {
      if (const std::optional<Absence>& absence = pods_.of(host).absence)
        return fmt::format("{} has no pod: {}", host, absence->words);
      addresses[host] = pods_.of(host).address;
    }
    Environment settings = settings_for_the_ranks();
    settings[mpi_interface_variable] = network_for(program);
    return prepare_pod(kubectl_, pods_.name_for(hosts.at(0)), addresses, settings, program);
  }

  [[nodiscard]] std::string fetch_results(const Strings& hosts) const override {
    const Pods::Pod& first = pods_.of(hosts.at(0));
    // A stage of half an hour must not be lost to one dropped connection.
    constexpr int most_tries = 3;
    std::string problem;
    for (int tries = 1; !first.absence; ++tries) {
      problem = fetch_from_pod(kubectl_, first.name, options().kubernetes.patience_s);
      if (problem.empty() || tries == most_tries || interrupted() || has_lost_any({hosts[0]})) break;
      sleep_seconds(5);
    }
    return problem;
  }

  [[nodiscard]] bool has_lost_any(const Strings& hosts) const override {
    try {
      pods_.refresh(hosts);
    } catch (const Error& error) {
      // The ranks go on while the API server is away.
      print_problem("accept", error.what());
    }
    return std::ranges::any_of(hosts,
                               [&](const std::string& host) { return pods_.of(host).absence.has_value(); });
  }

  [[nodiscard]] std::string manifests(const Strings& hosts, int assumed_gpus) const override {
    std::vector<Node> nodes;
    try {
      nodes = read_nodes(kubectl_);
    } catch (const Error& error) {
      print_problem("accept",
                    fmt::format("{}. So each node is taken to have {} GPUs", error.what(), assumed_gpus));
    }
    Json items = Json::array({pods_.manifests().secret("(a new key for each call)")});
    for (const std::string& host : hosts) {
      const Node node = find_node(nodes, host);
      if (node.absence && !nodes.empty()) {
        print_line(describe(*node.absence));
      } else {
        items.push_back(pods_.manifests().pod(node.name, nodes.empty() ? assumed_gpus : node.offered_gpus));
      }
    }
    // An empty patch turns them into YAML, but not every kubectl parts the objects.
    std::istringstream lines(kubectl_.output_of({"patch", "--local", "-f", "-", "-p", "{}", "-o", "yaml"},
                                                to_text(list_of(items))));
    std::string yaml;
    for (std::string line; std::getline(lines, line);)
      if (line != "---") yaml += (line.starts_with("apiVersion:") ? "---\n" : "") + line + "\n";
    return yaml;
  }

 private:
  [[nodiscard]] Invocation in_pod(const std::string& host, const char* script, const Strings& words) const {
    Invocation command = kubectl_.command({"exec", pods_.name_for(host), "--", "sh", "-c", script, "sh"});
    command.words.insert(command.words.end(), words.begin(), words.end());
    return command;
  }

  /// Moves those that answer from `silent` to `answers`. The others keep what kubectl said.
  void ask(std::map<std::string, std::string>& silent, std::map<std::string, HostAnswer>& answers,
           const HostNeeds& needs, int patience_s) const {
    Strings asked;
    std::vector<Invocation> commands;
    for (const auto& [host, words] : silent) {
      commands.push_back(
          in_pod(asked.emplace_back(host), enter_the_pod, probe_command(needs.programs, needs.directory)));
    }
    const Strings outputs = outputs_of(commands, patience_s);
    for (std::size_t at = 0; at < asked.size(); ++at) {
      const std::vector<HostAnswer> own = answers_in(outputs[at]);
      if (own.empty()) {
        silent[asked[at]] = "its pod does not answer. " + launchers_words(outputs[at]);
      } else {
        answers[asked[at]] = own[0];
        silent.erase(asked[at]);
      }
    }
  }

  Kubectl kubectl_;
  /// A launcher's state is that of the cluster, which changes as it is asked.
  mutable Pods pods_;
};

}  // namespace

std::unique_ptr<Launcher> make_kubernetes(const LauncherOptions& options) {
  if (options.kubernetes.image.empty())
    throw Error("--launcher kubernetes needs --image. launch/Containerfile builds one");
  return std::make_unique<KubernetesLauncher>(options);
}

}  // namespace shakedown
