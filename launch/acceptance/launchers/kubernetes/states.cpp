#include "launch/acceptance/launchers/kubernetes/states.h"

#include "launch/acceptance/launchers/kubernetes/manifests.h"
#include "lib/core/host_list.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// "ErrImagePull: not found", from a condition or a state.
std::string reason_in(const Json& state) {
  constexpr std::size_t most_bytes = 400;
  std::string message = join(split(text_at(state, "/message"), "\n"), " ");
  // The scheduler goes on about the nodes that were not asked for.
  message.resize(
      std::min({message.size(), message.find(" preemption: "), message.find(" no new claims"), most_bytes}));
  const std::string reason = text_at(state, "/reason");
  return reason.empty() || message.empty() ? reason + message : reason + ": " + message;
}

Node node_from(const Json& object) {
  const auto gpus_in = [&](const char* count) {
    return to_unsigned(text_at(object, fmt::format("/status/{}/nvidia.com~1gpu", count)));
  };
  // The kubelet keeps the entry, at 0, when the device plugin has gone.
  Node node{.name = text_at(object, "/metadata/name"),
            .has_gpus =
                gpus_in("capacity") || text_at(object, "/metadata/labels/nvidia.com~1gpu.present") == "true",
            .offered_gpus = static_cast<int>(gpus_in("allocatable").value_or(0)),
            .boot_id = text_at(object, "/status/nodeInfo/bootID")};
  const Json ready = condition_of(object, "Ready");
  if (text_at(ready, "/status") == "Unknown") {
    node.absence = Absence{node.name, Absence::Cause::no_answer, reason_in(ready)};
  } else if (text_at(ready, "/status") != "True") {
    node.absence = Absence{node.name, Absence::Cause::pod, "the node is not ready. " + reason_in(ready)};
  } else if (node.offered_gpus == 0) {
    node.absence = Absence{node.name, Absence::Cause::pod,
                           fmt::format("the node offers no {}. Check its device plugin", gpu_resource)};
  }
  return node;
}

PodState state_of(const Json& pod) {
  using enum PodState::Phase;
  if (const Json evicted = condition_of(pod, "DisruptionTarget"); text_at(evicted, "/status") == "True")
    return {ended, reason_in(evicted)};
  if (pod.contains("/metadata/deletionTimestamp"_json_pointer)) return {};
  if (const Json placed = condition_of(pod, "PodScheduled"); text_at(placed, "/status") == "False")
    return {stuck, reason_in(placed)};
  const std::string phase = text_at(pod, "/status/phase");
  const std::string own_reason = reason_in(pod.value("status", Json::object()));
  if (phase == "Failed" && !own_reason.empty()) return {ended, own_reason};
  PodState state{phase == "Failed" ? ended : starting, phase};
  for (const Json& container : pod.value("/status/containerStatuses"_json_pointer, Json::array())) {
    if (text_at(container, "/name") != "shakedown") continue;
    if (container.contains("/state/terminated"_json_pointer))
      return {ended, reason_in(container["state"]["terminated"])};
    if (container.contains("/state/waiting"_json_pointer))
      state.reason = reason_in(container["state"]["waiting"]);
  }
  if (text_at(condition_of(pod, "Ready"), "/status") == "True")
    return {ready, "", text_at(pod, "/status/podIP")};
  if (state.reason == "Running") state.reason = "running, but not ready";
  if (state.phase == starting && contains_any(state.reason, {"Err", "BackOff", "Invalid"}))
    state.phase = stuck;
  return state;
}

}  // namespace

std::vector<Node> read_nodes(const Kubectl& kubectl) {
  std::vector<Node> nodes;
  for (const Json& object : kubectl.get({"nodes"})) nodes.push_back(node_from(object));
  std::ranges::sort(nodes, natural_less, &Node::name);
  return nodes;
}

Node find_node(const std::vector<Node>& nodes, const std::string& host) {
  if (const auto exact = std::ranges::find(nodes, host, &Node::name); exact != nodes.end()) return *exact;
  const auto is_meant = [&](const Node& node) { return node.name.starts_with(host + "."); };
  const std::ptrdiff_t count = std::ranges::count_if(nodes, is_meant);
  if (count == 1) return *std::ranges::find_if(nodes, is_meant);
  return {.name = host,
          .absence = Absence{host, Absence::Cause::pod,
                             count == 0 ? "the cluster has no node of that name"
                                        : "several nodes have that name. Add its domain"}};
}

std::map<std::string, PodState> read_pods(const Kubectl& kubectl, const std::string& selector) {
  std::map<std::string, PodState> pods;
  for (const Json& pod : kubectl.get({"pods", selector}))
    pods[text_at(pod, "/metadata/name")] = state_of(pod);
  return pods;
}

}  // namespace shakedown
