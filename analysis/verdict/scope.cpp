#include "analysis/verdict/scope.h"

namespace shakedown {
namespace {

/// What node_check measures of collectives and RDMA does not stand for the fabric.
std::string part_asked_by(const Selector& selector, const std::string& test) {
  return selector.program == "node_check" ? "nodes" : part_of(test);
}

unsigned directions_shown(const Requirement& requirement, const std::vector<End>& ends, const End& end) {
  if (ends.size() != 2 || !requirement.of_rails) return Requirement::forth | Requirement::back;
  return &end == ends.data() ? Requirement::forth : Requirement::back;
}

class ScopeBuilder {
 public:
  ScopeBuilder(const Report& report, const JudgeOptions& options, const HostLedger& ledger)
      : report_(report), profile_(*report.profile), options_(options), ledger_(ledger) {}

  std::vector<Requirement> build() {
    std::set<std::string> parts;
    for (const Result& result : report_.results) parts.insert(result.part());
    for (const Selector& selector : profile_.required) state(selector, false, parts);
    for (const Limit& limit : profile_.limits) {
      if (limit.required || limit.all_pairs) state(limit.selector, limit.all_pairs, parts, limit.required);
    }
    if (options_.complete) add_parts_of_the_profile(parts);
    // DCGM judges itself, and the training sweeps describe a machine: neither needs a limit.
    for (const std::string& part : parts) {
      if (part == "DCGM" || (part == "training" && !whole_.contains(part)) || profile_.limits.empty())
        continue;
      by_part_[part] = {.kind = Requirement::Kind::part, .part = part, .names = {part}};
    }
    for (const Result& result : report_.results) {
      if (!result.measurement->diagnostic) add(result);
    }

    std::vector<Requirement> all;
    for (Stated& stated : stated_) all.push_back(std::move(stated.requirement));
    for (auto* some : {&by_case_, &by_part_}) {
      for (auto& [key, requirement] : *some) all.push_back(std::move(requirement));
    }
    for (Requirement& requirement : all) count_devices(requirement);
    return all;
  }

 private:
  struct Stated {
    const Selector* selector;
    std::string test;
    Requirement requirement;
  };

  void state(const Selector& selector, bool all_pairs, const std::set<std::string>& parts,
             bool required = true) {
    for (const std::string& test : selector.tests) {
      const std::string part = part_asked_by(selector, test);
      if (!options_.complete && !parts.contains(part) && !(part == "nodes" && parts.contains("node figures")))
        continue;
      stated_.push_back({&selector,
                         test,
                         {.part = part,
                          .test = test,
                          .names = {selector.describe(test)},
                          .of_rails = is_rdma_test(test),
                          .both_ways = part == "RDMA" && required,
                          .all_pairs = all_pairs}});
    }
  }

  void add_parts_of_the_profile(std::set<std::string>& parts) {
    if (!profile_.required_items.empty()) whole_ = {"nodes", "RDMA", "collectives"};
    for (const Limit& limit : profile_.limits) {
      for (const std::string& test : limit.selector.tests) whole_.insert(part_asked_by(limit.selector, test));
    }
    if (ledger_.count() < 2) whole_.erase("RDMA");
    if (profile_.required_items.empty() && parts.contains("node figures")) whole_.erase("nodes");
    parts.insert(whole_.begin(), whole_.end());
  }

  /// A host that talked only to itself has shown nothing of the fabric, if there is one.
  [[nodiscard]] bool shirks_the_fabric(const Result& result) const {
    return result.measurement->variant == "loopback" && result.measurement->item.empty() &&
           ledger_.count() > 1;
  }

  [[nodiscard]] Requirement* case_of(const Result& result) {
    const Measurement& measurement = *result.measurement;
    const bool optional_item = result.run->program == "node_check" && result.dispensable &&
                               result.status != Status::pass && result.status != Status::fail;
    const bool unrequired_item = result.run->program == "node_check" && !profile_.required_items.empty() &&
                                 !has(profile_.required_items, measurement.item);
    if (result.limit == nullptr || optional_item || unrequired_item ||
        (profile_.needs_gpus && !result.run->real_hardware())) {
      return nullptr;
    }
    const std::string part = result.part();
    Requirement& requirement =
        by_case_[fmt::format("{} {} {} {} {}", part, measurement.test, measurement.shape.gpus_per_node,
                             measurement.shape.nodes > 1, result.limit - profile_.limits.data())];
    requirement.kind = Requirement::Kind::seen;
    requirement.part = part;
    requirement.test = measurement.test;
    requirement.of_rails = is_rdma_test(measurement.test);
    requirement.names.insert(measurement.shape.nodes > 0 ? result.subject() : measurement.test);
    return &requirement;
  }

  void add(const Result& result) {
    const Measurement& measurement = *result.measurement;
    const std::string part = result.part();
    const bool stands = result.gated && !shirks_the_fabric(result);
    const auto enter = [&](Requirement& requirement, bool counts) {
      if (!result.gated && !result.reason_not_gated.empty())
        requirement.excuses.insert(result.reason_not_gated);
      if (requirement.of_rails && requirement.part == "RDMA") ask_for_rails(requirement, result);
      for (std::size_t index = 0; index < result.groups.size(); ++index)
        show(requirement, {&result, index}, counts);
    };
    for (Stated& stated : stated_) {
      const bool same_part =
          part == stated.requirement.part || (part == "node figures" && stated.requirement.part == "nodes");
      if (measurement.test == stated.test && same_part &&
          stated.selector->matches(measurement.test, measurement.shape, result.run->program)) {
        enter(stated.requirement, stands);
      }
    }
    if (Requirement* requirement = case_of(result)) enter(*requirement, stands);
    if (const auto found = by_part_.find(part); found != by_part_.end()) {
      const bool alone = whole_.contains(part) && part == "collectives" && !profile_.required_items.empty() &&
                         measurement.shape.nodes == 1 && ledger_.count() > 1;
      enter(found->second, stands && !alone && measurement.test != "ib_reach");
    }
  }

  void ask_for_rails(Requirement& requirement, const Result& result) const {
    requirement.devices = std::max(requirement.devices, static_cast<std::size_t>(result.rails_required));
    requirement.both_ways = requirement.both_ways || options_.rails || profile_.hardware.rails.count > 0;
  }

  void show(Requirement& requirement, const Trace& trace, bool counts) const {
    const Group& group = trace.group();
    if (group.hosts.empty() && trace.result->run->cluster) return;
    const std::vector<End> ends = ends_of(trace, ledger_);
    const GroupVerdict& verdict = trace.verdict();
    // A crash settles a case whether or not it has a limit.
    const bool judged = counts && (verdict.status == Status::pass || verdict.status == Status::fail);
    const bool by_gpu = requirement.part == "node figures" && requirement.kind == Requirement::Kind::seen &&
                        !group.endpoints.empty();
    const bool of_a_pair = ends.size() == 2 && ends[0].host != ends[1].host;
    for (const End& end : ends) {
      Requirement::Shown& shown = requirement.shown[end.host];
      shown.attempted = shown.attempted || (counts && !trace.good());
      if (!judged) continue;
      const unsigned directions = directions_shown(requirement, ends, end);
      const std::string& device = by_gpu ? group.endpoints[0] : requirement.of_rails ? end.port : "";
      shown.judged[device] |= directions;
      if (verdict.status == Status::pass) shown.passed[device] |= directions;
      if (of_a_pair) shown.partners.insert(ends[&end == ends.data() ? 1 : 0].host);
    }
  }

  /// Where nothing says how many there are, each host must show as many as any does.
  static void count_devices(Requirement& requirement) {
    for (auto& [host, shown] : requirement.shown) {
      for (auto* devices : {&shown.judged, &shown.passed}) {
        // A result that names no device may be of one that another names.
        if (devices->size() > 1) devices->erase("");
      }
      requirement.devices = std::max(requirement.devices, shown.judged.size());
    }
  }

  const Report& report_;
  const Profile& profile_;
  const JudgeOptions& options_;
  const HostLedger& ledger_;
  /// The parts that --complete asks for.
  std::set<std::string> whole_;
  std::vector<Stated> stated_;
  std::map<std::string, Requirement> by_case_;
  std::map<std::string, Requirement> by_part_;
};

}  // namespace

std::vector<Requirement> requirements_in_scope(const Report& report, const JudgeOptions& options,
                                               const HostLedger& ledger) {
  return report.profile ? ScopeBuilder(report, options, ledger).build() : std::vector<Requirement>{};
}

}  // namespace shakedown
