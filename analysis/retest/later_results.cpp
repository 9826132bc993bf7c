#include "analysis/retest/later_results.h"

namespace shakedown {
namespace {

/// A rehearsal answers only for a rehearsal. A note of `accept` does not say which its run was.
bool is_later(const Run& later, const Run& earlier) {
  return later.attempt > earlier.attempt && earlier.source.starts_with(later.retest_of) &&
         !(later.started_unix_time < earlier.started_unix_time) &&
         (earlier.tool == Tool::accept || later.real_hardware() == earlier.real_hardware());
}

/// Two sweeps never agree in every figure unless one is a copy. Empty for a group with too few to tell.
std::string figures_in(const Group& group) {
  std::string figures = group.points.size() < 4 ? "" : join(group.hosts);
  for (std::size_t at = 0; at < group.points.size() && !figures.empty(); ++at)
    figures += fmt::format(" {} {}", group.points[at].value, group.points[at].wrong.value_or(0));
  return figures;
}

bool is_the_same_case(const Measurement& later, const Measurement& earlier) {
  // An item's own test stands for its failure to run, and a narrowing round runs only for a suspect.
  if (earlier.test.name() == item_of(earlier)) return item_of(later) == item_of(earlier);
  if (earlier.diagnostic) {
    return later.item == earlier.item && (!later.item.empty() || later.test == earlier.test) &&
           (later.shape.nodes > 1) == (earlier.shape.nodes > 1);
  }
  if (later.test != earlier.test || later.shape != earlier.shape || later.device != earlier.device ||
      later.label != earlier.label)
    return false;
  // A log that does not show the variant ran with NCCL's default.
  const auto is_default = [](const Measurement& one) {
    return one.variant.empty() || one.stands_for("pxn_on");
  };
  return later.stands_for(earlier.variant) || (is_default(later) && is_default(earlier));
}

/// One GPU, port or direction does not speak for another.
Strings parts_of(const GroupRef& ref, const std::string& host) {
  const Group& group = ref.group();
  const Test& test = ref.measurement().test;
  if (test.is(Scope::rdma)) {
    const auto end = static_cast<std::size_t>(std::ranges::find(group.hosts, host) - group.hosts.begin());
    return {fmt::format("{} {}", end, end < group.endpoints.size() ? group.endpoints[end] : "")};
  }
  if (!test.is(Scope::node) || test.name() == ref.measurement().item) return {};
  Strings parts = group.gpus.empty() ? *group.endpoints : Strings{};
  for (const int gpu : group.gpus) parts.push_back(fmt::format("GPU {}", gpu));
  return parts;
}

/// Another tool's readings answer only for readings, and its silence only for what it said itself.
bool may_answer(const GroupRef& later, const GroupRef& earlier) {
  const Run& now = *later.result->run;
  const Run& before = *earlier.result->run;
  return now.tool != Tool::readings || (before.tool == Tool::readings && now.own_name == before.own_name);
}

}  // namespace

LaterResults::LaterResults(const std::vector<Result>& retest, const Judgement& before) {
  std::vector<GroupRef> refs;
  for (const GroupRef& ref : before.group_refs()) refs.push_back(ref);
  std::set<std::string> hosts;
  for (const Result& result : retest)
    for (std::size_t index = 0; index < result.groups.size(); ++index) refs.push_back({&result, index});
  for (const GroupRef& ref : refs)
    if (ref.result->run->attempt > 0) hosts.insert(ref.group().hosts.begin(), ref.group().hosts.end());
  std::erase_if(refs, [&](const GroupRef& ref) {
    return ref.group().hosts.empty() || !hosts.contains(ref.group().hosts[0]);
  });
  std::ranges::stable_sort(refs, {}, [](const GroupRef& ref) { return ref.result->run->attempt; });

  // The attempt in which each file and each sweep was first seen.
  std::map<std::uint32_t, int> files;
  std::map<std::pair<Test, std::string>, int> sweeps;
  for (const GroupRef& ref : refs) {
    const Run& run = *ref.result->run;
    const Group& group = ref.group();
    const std::string figures = run.cluster ? "" : figures_in(group);
    const bool is_a_copy =
        (group.fingerprint != 0 &&
         files.try_emplace(group.fingerprint, run.attempt).first->second < run.attempt) ||
        (!figures.empty() && group.health == Health::sound &&
         sweeps.try_emplace({ref.measurement().test, figures}, run.attempt).first->second < run.attempt);
    if (run.attempt == 0 || is_a_copy || ref.measurement().diagnostic ||
        !(group.health == Health::sound || ref.fell_short()))
      continue;
    for (const std::string& host : group.hosts) by_host_[host].push_back(ref);
  }
}

bool LaterResults::has_run(const std::string& host, const Run& run,
                           const std::function<bool(const GroupRef&)>& counts) const {
  return has_host(host) && std::ranges::any_of(by_host_.at(host), [&](const GroupRef& later) {
           return is_later(*later.result->run, run) && (!counts || counts(later));
         });
}

bool LaterResults::meet(const RetestCondition& condition, const GroupRef& earlier, Message& lack) const {
  const auto is_met_by = [&](const std::string& host) {
    const Strings parts = parts_of(earlier, host);
    std::set<std::string> lacking(parts.begin(), parts.end());
    Message first_lack;
    const bool met = has_run(host, *earlier.result->run, [&](const GroupRef& later) {
      if (!may_answer(later, earlier) || !is_the_same_case(later.measurement(), earlier.measurement()))
        return false;
      const Message own = condition.lack_of(later, host);
      if (first_lack.empty()) first_lack = own;
      if (!own.empty()) return false;
      const Strings shown = parts_of(later, host);
      const Figures& figures = later.group().figures;
      for (const std::string& part : shown) lacking.erase(part);
      for (const std::string& part : split(figures.text("clean"), "\n")) lacking.erase(part);
      // Another tool's reading that names no part is of the whole host.
      return lacking.empty() || (shown.empty() && later.result->run->tool == Tool::readings);
    });
    if (!met && lack.empty()) lack = first_lack;
    return met;
  };
  return !condition.hosts().empty() && std::ranges::all_of(condition.hosts(), is_met_by);
}

bool LaterResults::has_tried(const std::string& host, const Run& run, const ErrorSighting& seen) const {
  const KnownError& error = *seen.error;
  const bool of_the_network =
      error.blames == KnownError::Blames::path || !seen.device.empty() || error.is_a_lost_link();
  return has_run(host, run, [&](const GroupRef& later) {
    const Measurement& measurement = later.measurement();
    // These put no load on a GPU or a port.
    if (later.result->run->tool == Tool::readings || measurement.test.is(Role::of_the_host)) return false;
    if (measurement.test.is(Scope::rdma)) {
      const auto is_its_port = [&](const std::string& port) {
        return port_named(port) == port_named(seen.device);
      };
      return seen.device.empty() || is_its_port(measurement.device) ||
             std::ranges::any_of(later.group().endpoints, is_its_port);
    }
    if (!of_the_network)
      return error.blames == KnownError::Blames::host || measurement.test.is(Scope::collective);
    // With few GPUs, a collective leaves most ports idle.
    const int gpus = run.measurements.empty() ? 4 : run.measurements[0].shape.gpus_per_node;
    return measurement.shape.nodes > 1 && (seen.device.empty() || measurement.shape.gpus_per_node >= gpus);
  });
}

}  // namespace shakedown
