#include "analysis/decide/scope.h"

#include "analysis/judge/fabric.h"

namespace shakedown {
namespace {

/// What node_check measures of collectives and RDMA does not stand for the fabric.
Area area_asked_by(const Selector& selector, const Test& test) {
  return selector.program == name_in(tool_names, Tool::node_check) ? Area::nodes : Area(test);
}

unsigned directions_shown(const Requirement& requirement, const std::vector<End>& ends, const End& end,
                          const Measurement& measurement) {
  if (ends.size() != 2 || !requirement.of_rails || measurement.variant == "bidirectional")
    return Requirement::forth | Requirement::back;
  return &end == ends.data() ? Requirement::forth : Requirement::back;
}

class ScopeBuilder {
 public:
  ScopeBuilder(const Judgement& judgement, const Profile& profile, const JudgeOptions& options,
               std::size_t sound_hosts)
      : judgement_(judgement),
        profile_(profile),
        options_(options),
        hosts_(judgement.host_index),
        sound_hosts_(sound_hosts) {}

  std::vector<Requirement> build() {
    std::set<Area> areas;
    for (const Result& result : judgement_.results) areas.insert(result.area());
    areas.erase(Area::readings);
    for (const Selector& selector : profile_.required) state({.selector = selector, .required = true}, areas);
    for (const Limit& limit : profile_.limits) {
      if (limit.required || limit.all_pairs) state(limit, areas);
    }
    if (options_.complete) add_areas_of_the_profile(areas);
    leave_fabric_to_nccl(areas);
    // DCGM judges itself, and the training sweeps describe a machine: neither needs a limit.
    for (const Area& area : areas) {
      if (area == Area::dcgm || (area == Area::training && !whole_.contains(area)) || profile_.limits.empty())
        continue;
      by_area_[area] = {.kind = Requirement::Kind::area, .area = area, .names = {area.name()}};
    }
    for (const Result& result : judgement_.results) {
      if (!result.measurement->diagnostic && !result.left_to_nccl() && result.area() != Area::readings)
        add(result);
    }

    std::vector<Requirement> all;
    for (Stated& stated : stated_) all.push_back(std::move(stated.requirement));
    for (auto& [key, requirement] : by_case_) all.push_back(std::move(requirement));
    for (auto& [key, requirement] : by_area_) all.push_back(std::move(requirement));
    for (Requirement& requirement : all) {
      count_devices(requirement);
      // With no result at all, only the design says how many rails are missing.
      if (requirement.of_rails && requirement.shown.empty()) {
        requirement.devices =
            static_cast<std::size_t>(std::max(1, options_.rails.value_or(profile_.hardware.rails).count));
      }
    }
    return all;
  }

 private:
  struct Stated {
    Limit limit;
    Requirement requirement;
  };

  void state(const Limit& limit, const std::set<Area>& areas) {
    const Selector& selector = limit.selector;
    for (const Test& test : selector.tests) {
      const Area area = area_asked_by(selector, test);
      if (!options_.complete && !areas.contains(area) &&
          !(area == Area::nodes && areas.contains(Area::node_figures)))
        continue;
      stated_.push_back(
          {limit,
           {.area = area,
            .test = test,
            .names = {limit.runs > 1 ? tr("{}, as the mean of {} runs", limit.describe(test), limit.runs)
                                     : limit.describe(test)},
            .of_rails = test.is(Scope::rdma),
            .both_ways = area == Area::rdma && limit.required,
            .all_pairs = limit.all_pairs}});
    }
  }

  void add_areas_of_the_profile(std::set<Area>& areas) {
    if (!profile_.required_items.empty()) whole_ = {Area::nodes, Area::rdma, Area::collectives};
    for (const Limit& limit : profile_.limits) {
      for (const Test& test : limit.selector.tests) whole_.insert(area_asked_by(limit.selector, test));
    }
    if (hosts_.count() < 2) whole_.erase(Area::rdma);
    if (profile_.required_items.empty() && areas.contains(Area::node_figures)) whole_.erase(Area::nodes);
    areas.insert(whole_.begin(), whole_.end());
  }

  /// Where no rail has reliable connections, each host owes a collective between nodes in place of RDMA.
  void leave_fabric_to_nccl(std::set<Area>& areas) {
    std::set<bool> left;
    for (const Result& result : judgement_.results) {
      if (result.area() == Area::rdma && result.measurement->test.is(Scope::rdma) &&
          !result.measurement->diagnostic)
        left.insert(result.left_to_nccl());
    }
    nccl_answers_for_rails_ = left == std::set{true};
    if (!nccl_answers_for_rails_) return;
    areas.erase(Area::rdma);
    areas.insert(Area::collectives);
  }

  /// A host that talked only to itself has shown nothing of the fabric, if there is one.
  [[nodiscard]] bool shirks_the_fabric(const Result& result) const {
    return result.measurement->variant == "loopback" && result.measurement->item.empty() &&
           hosts_.count() > 1;
  }

  [[nodiscard]] Requirement* case_of(const Result& result) {
    const Measurement& measurement = *result.measurement;
    const bool optional_item = result.run->tool == Tool::node_check && result.dispensable &&
                               result.status != Status::pass && result.status != Status::fail;
    const bool unrequired_item = result.run->tool == Tool::node_check && !profile_.required_items.empty() &&
                                 !has(profile_.required_items, measurement.item);
    // Our own cases of this kind come beside the usual ones, so a limit that is not for them asks nothing of
    // them.
    const bool extra = !result.gated && result.run->cluster &&
                       (measurement.variant.starts_with(split_variant) || result.run->is_of_a_workload());
    // Only what the limit states can ask for its path, or for the whole cluster.
    const bool is_special = result.limit != nullptr &&
                            (result.limit->path != Limit::Path::any || result.limit->selector.nodes.all);
    const bool of_another_model = &*judgement_.profile_for(result.group->hosts) != &profile_;
    if (result.limit == nullptr || is_special || of_another_model || extra || optional_item ||
        unrequired_item || (profile_.needs_gpus && !result.run->real_hardware())) {
      return nullptr;
    }
    const Area area = result.area();
    Requirement& requirement = by_case_[{area, measurement.test, measurement.shape.gpus_per_node,
                                         measurement.shape.nodes > 1, result.limit}];
    requirement.kind = Requirement::Kind::seen;
    requirement.area = area;
    requirement.test = measurement.test;
    requirement.of_rails = measurement.test.is(Scope::rdma);
    requirement.names.insert(measurement.shape.nodes > 0 ? result.subject() : measurement.test.name());
    return &requirement;
  }

  [[nodiscard]] bool is_what_it_asks(const Limit& limit, const Result& result) const {
    const Measurement& measurement = *result.measurement;
    const Selector& selector = limit.selector;
    const bool by_its_own_limits = result.limit != nullptr && !result.limit->selector.variant.empty() &&
                                   !measurement.gated_with(profile_.variant);
    const bool is_its_variant = selector.variant.empty() || selector.variant == profile_.variant
                                    ? !by_its_own_limits
                                    : measurement.stands_for(selector.variant);
    return selector.matches(measurement.test, measurement.shape, result.run->program()) && is_its_variant &&
           measurement.runs >= limit.runs &&
           (!selector.nodes.all || std::cmp_greater_equal(measurement.shape.nodes, sound_hosts_));
  }

  void add(const Result& result) {
    const Measurement& measurement = *result.measurement;
    const Area area = result.area();
    const bool stands = result.gated && !shirks_the_fabric(result);
    const auto enter = [&](Requirement& requirement, bool counts, Limit::Path path = Limit::Path::any) {
      if (!result.gated && !result.reason_not_gated.empty())
        requirement.excuses.insert(result.reason_not_gated);
      if (requirement.of_rails && requirement.area == Area::rdma) ask_for_rails(requirement, result);
      for (std::size_t index = 0; index < result.groups.size(); ++index) {
        if (is_on_path(judgement_.inputs->wiring.best(), measurement.groups[index], path).value_or(true))
          show(requirement, {&result, index}, counts);
      }
    };
    for (Stated& stated : stated_) {
      const bool same_area = area == stated.requirement.area || measurement.test.is(Role::link_health) ||
                             (area == Area::node_figures && stated.requirement.area == Area::nodes);
      if (measurement.test == stated.requirement.test && same_area && is_what_it_asks(stated.limit, result))
        enter(stated.requirement, stands, stated.limit.path);
    }
    if (Requirement* requirement = case_of(result)) enter(*requirement, stands);
    if (const auto found = by_area_.find(area); found != by_area_.end()) {
      enter(found->second, stands && !lacks_partners(result) && !measurement.test.is(Role::reach) &&
                               !measurement.test.is(Role::link_health));
    }
  }

  /// A collective that stays off the network cannot answer for a cluster that must show it.
  [[nodiscard]] bool lacks_partners(const Result& result) const {
    const Area area = result.area();
    const bool needs_partners =
        nccl_answers_for_rails_ || (whole_.contains(area) && !profile_.required_items.empty());
    return area == Area::collectives && needs_partners && hosts_.count() > 1 &&
           (result.measurement->shape.nodes == 1 ||
            (nccl_answers_for_rails_ && result.conditions.one_domain));
  }

  void ask_for_rails(Requirement& requirement, const Result& result) const {
    requirement.devices = std::max(requirement.devices, static_cast<std::size_t>(result.rails_required));
    requirement.both_ways = requirement.both_ways || options_.rails || profile_.hardware.rails.count > 0;
  }

  void show(Requirement& requirement, const GroupRef& ref, bool counts) const {
    const Group& group = ref.group();
    if (group.hosts.empty() && ref.result->run->cluster) return;
    const std::vector<End> ends = ends_of(ref, hosts_);
    const GroupVerdict& verdict = ref.verdict();
    // A crash settles a case whether or not it has a limit.
    const bool judged = counts && (verdict.status == Status::pass || verdict.status == Status::fail);
    const bool by_gpu = requirement.area == Area::node_figures &&
                        requirement.kind == Requirement::Kind::seen && !group.endpoints.empty();
    const bool of_a_pair = ends.size() == 2 && ends[0].host != ends[1].host &&
                           !hosts_.is_left_out(ends[0].host) && !hosts_.is_left_out(ends[1].host);
    for (const End& end : ends) {
      Requirement::Shown& shown = requirement.shown[end.host];
      shown.attempted = shown.attempted || (counts && !ref.good());
      if (!judged) continue;
      const unsigned directions = directions_shown(requirement, ends, end, ref.measurement());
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

  const Judgement& judgement_;
  const Profile& profile_;
  const JudgeOptions& options_;
  const HostIndex& hosts_;
  std::size_t sound_hosts_;
  /// The parts that --complete asks for.
  std::set<Area> whole_;
  bool nccl_answers_for_rails_ = false;
  std::vector<Stated> stated_;
  /// By part, test, GPUs per node, whether between nodes, and limit.
  std::map<std::tuple<Area, Test, int, bool, const Limit*>, Requirement> by_case_;
  std::map<Area, Requirement> by_area_;
};

}  // namespace

std::vector<Requirement> requirements_in_scope(const Judgement& judgement, const Profile& profile,
                                               const JudgeOptions& options, std::size_t sound_hosts) {
  return ScopeBuilder(judgement, profile, options, sound_hosts).build();
}

}  // namespace shakedown
