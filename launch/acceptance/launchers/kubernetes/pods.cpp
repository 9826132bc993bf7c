#include "launch/acceptance/launchers/kubernetes/pods.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "lib/cluster/kubernetes.h"
#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// The run folder is locked only after the hosts have answered. An abstract socket's name is a lock that
/// needs no file.
Descriptor claim_name(const std::string& name) {
  Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  if (socket.get() >= 0 &&
      ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return socket;
  if (errno == EADDRINUSE) throw Error("another accept is using this run folder. Name another with -o");
  throw_system_error("claim the name " + name);
}

std::string last_warning_about(const Kubectl& kubectl, const std::string& pod) {
  const Kubectl::Outcome events =
      kubectl.run({"get", "events", "--field-selector=type=Warning,involvedObject.name=" + pod, "-o",
                   "jsonpath={.items[-1:].message}"});
  return events.status == 0 && !events.output.empty() ? ". " + events.output : "";
}

}  // namespace

Pods::~Pods() {
  heartbeat_.reset();
  try {
    if (claim_) remove_all();
  } catch (const std::exception& error) {
    print_problem("accept", error.what());
  }
}

void Pods::remove_all() const {
  const auto remove = [&](Strings arguments) {
    arguments.insert(arguments.begin(), {"delete", "--ignore-not-found", "--wait=false"});
    const Kubectl::Outcome outcome = kubectl_.run(arguments);
    if (outcome.status == 0) return;
    throw Error("this run's pods could not be removed: {}. They will end by themselves. To remove them: {}",
                outcome.complaint(),
                kubectl_.command({"delete", "pods", manifests_.selector()}).text() + "; " +
                    kubectl_.command({"delete", "secret", manifests_.name()}).text());
  };
  remove({"pods", manifests_.selector()});
  remove({"secret", manifests_.name()});
  for (const Stopwatch waited; waited.seconds() < 15; sleep_seconds(0.5))
    if (read_pods(kubectl_, manifests_.selector()).empty()) return;
  // A dead node never confirms that its pod has gone.
  remove({"pods", manifests_.selector(), "--force"});
}

void Pods::begin(const Node& first) {
  claim_ = claim_name(manifests_.name());
  // A call that was killed has left its pods, which hold the GPUs.
  remove_all();
  const auto try_a_pod = [&] {
    return kubectl_.run({"create", "--dry-run=server", "-f", "-"},
                        to_text(manifests_.pod(first.name, first.offered_gpus)));
  };
  Kubectl::Outcome trial = try_a_pod();
  if (trial.status != 0 && contains(trial.errors, "capabilities")) {
    manifests_.keep_to_the_baseline();
    trial = try_a_pod();
    if (trial.status == 0) {
      print_line(
          "This namespace refuses the capabilities IPC_LOCK and SYSLOG, so the pods run without them.");
      print_line(
          "  The kernel's log is then not read. RDMA is measured only if the nodes' memlock limit is high "
          "enough.");
    }
  }
  if (trial.status != 0) throw Error("Kubernetes refuses the pods: {}", trial.complaint());
  static_cast<void>(kubectl_.output_of({"create", "-f", "-"}, to_text(manifests_.secret(new_ssh_key()))));
  Invocation renew = kubectl_.command({"patch", "secret", manifests_.name(), "--request-timeout=20s", "-p"});
  renew.variables.merge(process_environment());
  heartbeat_.emplace(
      fmt::format(R"(while sleep 20; do {} "stringData: {{heartbeat: '$(date +%s)'}}"; done >/dev/null 2>&1)",
                  renew.text()),
      renew.variables);
}

void Pods::provide(const Strings& hosts) {
  if (std::ranges::all_of(hosts, [&](const std::string& host) { return pods_.contains(host); })) return;
  if (pods_.empty()) kubectl_.require_rights();
  const std::vector<Node> nodes = read_nodes(kubectl_);
  Strings wanted;
  for (const std::string& host : hosts) {
    if (pods_.contains(host)) continue;
    const Node node = find_node(nodes, host);
    if (node.name.size() > longest_host_name)
      throw Error("the name of the node {} is longer than {} characters", node.name, longest_host_name);
    const std::string name = manifests_.pod_name(node.name);
    for (const auto& [other, pod] : pods_)
      if (pod.name == name) throw Error("{} and {} are the same node", other, host);
    if (!pods_.emplace(host, Pod{node, name, "", node.absence}).first->second.absence) wanted.push_back(host);
  }
  if (wanted.empty()) return;
  if (!claim_) begin(of(wanted[0]).node);
  Json items = Json::array();
  for (const std::string& host : wanted)
    items.push_back(manifests_.pod(of(host).node.name, of(host).node.offered_gpus));
  print_line("Starting a pod on each of " + host_list(wanted));
  const Kubectl::Outcome created =
      kubectl_.run({"create", "-f", "-"}, to_text(list_of(items)), 120 + static_cast<int>(wanted.size()));
  if (created.status != 0) throw Error("Kubernetes refuses the pods: {}", created.complaint());
  wait_until_ready(wanted);
}

bool Pods::has_lasted(const std::string& host, bool in_trouble) {
  // A busy registry refuses a first pull, a pod that is ending holds its GPUs for a moment, and a kubelet
  // that restarts calls its pods not ready.
  constexpr double trouble_may_last_s = 25;
  if (!in_trouble) in_trouble_for_.erase(host);
  return in_trouble && in_trouble_for_[host].seconds() > trouble_may_last_s;
}

void Pods::wait_until_ready(Strings hosts) {
  constexpr double between_notices_s = 30;
  std::map<std::string, std::string> reasons;
  Stopwatch since_the_notice;
  for (const Stopwatch waited; !hosts.empty() && !interrupted(); sleep_seconds(hosts.empty() ? 0 : 1)) {
    std::map<std::string, PodState> states = read_pods(kubectl_, manifests_.selector());
    std::erase_if(hosts, [&](const std::string& host) {
      const PodState& state = states[of(host).name];
      pods_.at(host).address = state.address;
      const bool lasts = has_lasted(host, state.phase == PodState::Phase::stuck);
      if (state.phase == PodState::Phase::ready) return true;
      if (state.phase == PodState::Phase::ended || lasts) {
        reasons[host] = state.reason;
      } else if (waited.seconds() > patience_s_) {
        reasons[host] = fmt::format("after {} s it is still {}{}", patience_s_, state.reason,
                                    last_warning_about(kubectl_, of(host).name));
      }
      return reasons.contains(host);
    });
    if (hosts.empty() || since_the_notice.seconds() < between_notices_s) continue;
    since_the_notice.restart();
    print_line(fmt::format("Waiting for {}: {}", host_list(hosts), states[of(hosts[0]).name].reason));
    // The pod of a node that has died stays as it was.
    const std::vector<Node> nodes = read_nodes(kubectl_);
    std::erase_if(hosts, [&](const std::string& host) {
      return find_node(nodes, host).absence && reasons.emplace(host, "").second;
    });
  }
  note_absences(reasons);
}

void Pods::note_absences(const std::map<std::string, std::string>& reasons_by_host) {
  if (reasons_by_host.empty()) return;
  const std::vector<Node> nodes = read_nodes(kubectl_);
  Strings removal{"delete", "pods", "--ignore-not-found", "--wait=false"};
  for (const auto& [host, reason] : reasons_by_host) {
    const Node now = find_node(nodes, host);
    const bool has_rebooted = !now.boot_id.empty() && now.boot_id != of(host).node.boot_id;
    pods_.at(host).absence =
        has_rebooted ? Absence{host, Absence::Cause::no_answer, "the node rebooted during the run"}
                     : now.absence.value_or(Absence{host, Absence::Cause::pod, reason});
    removal.push_back(of(host).name);
  }
  // One that is still waiting would take its GPUs later.
  static_cast<void>(kubectl_.run(removal));
}

void Pods::refresh(const Strings& hosts) {
  std::map<std::string, PodState> states = read_pods(kubectl_, manifests_.selector());
  std::map<std::string, std::string> reasons;
  for (const std::string& host : hosts) {
    if (of(host).absence) continue;
    const PodState& state = states[of(host).name];
    if (has_lasted(host, state.phase != PodState::Phase::ready) || state.phase == PodState::Phase::ended)
      reasons[host] = state.reason;
  }
  note_absences(reasons);
}

void Pods::give_up(const std::string& host, const std::string& words) { note_absences({{host, words}}); }

std::string Pods::name_for(const std::string& host) const {
  return pods_.contains(host) ? of(host).name : manifests_.pod_name(host);
}

}  // namespace shakedown
