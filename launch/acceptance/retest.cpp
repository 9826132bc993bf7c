// Derives a retest from what the open faults and gaps demand.

#include <fmt/ranges.h>

#include "analysis/retest/conditions.h"
#include "launch/acceptance/pass.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// Ends the name of a stage that runs only some cases or rounds of another, and so fills none of that one's
/// gaps.
constexpr std::string_view part_suffix = "-part";

/// The stage whose flags gave the result.
std::string stage_of(const GroupRef& ref) {
  const std::string stage = ref.result->run->stage();
  return stage.substr(0, stage.rfind(part_suffix));
}

bool includes_any(const Strings& hosts, const Strings& some) {
  return std::ranges::find_first_of(hosts, some) != hosts.end();
}

Area area_of(const Stage& stage) {
  if (stage.name == "workload") return Area::training;
  if (stage.program() == "node_check") return Area::nodes;
  if (stage.program() == "rdma_matrix") return Area::rdma;
  return stage.program() == "nccl_matrix" ? Area(Area::collectives) : Area(Area::own_checks, stage.program());
}

class RetestPlanner {
 public:
  RetestPlanner(const RunFolder& folder, const Report& report, Strings retested)
      : record_(folder.record),
        profile_(folder.profile()),
        report_(report),
        retested_(std::move(retested)),
        whole_(plan_stages(record_.options, profile_, record_.hosts.size())) {
    for (const Fault& fault : report.faults)
      if (includes_any(fault.hosts, retested_)) add(fault);
    for (const HostVerdict& host : report.hosts)
      if (has(retested_, host.name)) add(host);
  }

  Pass plan(const Strings& available) {
    Pass pass{record_.attempts.size()};
    Strings hosts = retested_;
    // Two partners tell a host from a link. A larger case can be superseded only by one as large.
    const std::size_t wanted =
        std::max({std::size_t{3}, retested_.size() + 1,
                  sizes_.empty() ? 0 : static_cast<std::size_t>(*sizes_.rbegin()), size_for_the_profile()});
    for (const std::string& host : available)
      if (hosts.size() < wanted) add_once(hosts, host);
    for (Stage stage : plan_stages(record_.options, profile_, hosts.size())) {
      if (!owing_.contains(stage.name)) continue;
      const Strings& owing = owing_[stage.name];
      stage.hosts = addresses_of(stage.program() == "node_check" ? owing : hosts);
      if (forced_.contains(stage.name)) stage.when = Stage::When::always;
      if (stage.name == "nccl_matrix" || stage.name == "rail_aligned")
        add_sizes(stage, static_cast<int>(hosts.size()));
      pass.stages.push_back(stage);
    }
    for (const Stage& stage : whole_)
      if (rounds_.contains(stage.name)) pass.stages.push_back(with_rounds(stage));
    for (const Stage& stage : pass.stages)
      for (const std::string& host : stage.hosts) add_once(pass.hosts, host);
    std::ranges::sort(pass.hosts, natural_less);
    return pass;
  }

 private:
  using GroupsAtOnce = std::set<Strings>;

  void add(const Fault& fault) {
    for (const Evidence& evidence : fault.evidence) {
      const Strings& hosts = evidence.group().hosts;
      const RetestCondition condition(evidence, &fault, report_.inputs->wiring.best());
      if (condition.is_between_hosts() && evidence.result->run->program().ends_with("_matrix") &&
          stage_of(evidence) != "workload") {
        GroupsAtOnce round;
        for (const Group* group : condition.crowd()) round.insert(group->hosts);
        if (evidence.measurement().diagnostic) continue;
        rounds_[stage_of(evidence)].insert(round);
        replayed_.insert(evidence.result->area());
      } else if (includes_any(hosts, retested_)) {
        for (const std::string& host : retested_)
          if (has(hosts, host)) owe(stage_of(evidence), host, true);
        sizes_.insert(static_cast<int>(hosts.size()));
      }
    }
  }

  void add(const HostVerdict& host) {
    for (const Run& run : report_.inputs->runs) {
      const Strings named = hosts_named_by(run);
      if (!run.gaps.empty() && (named.empty() || has(named, host.name)) && !run.retested.contains(host.name))
        owe(run.tool == Tool::accept ? run.own_name : run.stage(), host.name, !run.cluster || !run.ended);
    }
    // Where no area has a charge against it, the trouble is with the whole host, and it owes them all.
    const auto is_bad = [](const auto& area) { return area.second > Status::evidence; };
    const bool whole_host = replayed_.empty() && std::ranges::none_of(host.areas, is_bad);
    for (const Stage& stage : whole_) {
      const auto found = host.areas.find(area_of(stage));
      if (whole_host || found == host.areas.end() ||
          (is_bad(*found) && (!replayed_.contains(found->first) || has_own_fault(host))))
        owe(stage.name, host.name, false);
    }
  }

  [[nodiscard]] bool has_own_fault(const HostVerdict& host) const {
    return std::ranges::any_of(report_.faults, [&](const Fault& fault) {
      return fault.where.is_in_a_host() && has(fault.hosts, host.name);
    });
  }

  /// A stage that is `forced` runs even if the one before it gives no reason.
  void owe(const std::string& stage, const std::string& host, bool forced) {
    add_once(owing_[stage], host);
    if (forced) forced_.insert(stage);
  }

  /// The most hosts that one of its clauses asks for.
  [[nodiscard]] std::size_t size_for_the_profile() const {
    int most = 0;
    for (const Limit* limit :
         owing_.contains("nccl_matrix") ? clauses_of(profile_) : std::vector<const Limit*>{}) {
      if (limit->all_pairs) return record_.hosts.size();
      if (!limit->selector.nodes.ranges.empty()) most = std::max(most, limit->selector.nodes.ranges[0].least);
    }
    return static_cast<std::size_t>(most);
  }

  /// The numbers of nodes that the stage has had so far, where they fit.
  void add_sizes(Stage& stage, int hosts) const {
    std::set<int> sizes;
    for (const Result& result : report_.results) {
      const int nodes = result.measurement->shape.nodes;
      if (stage_of({&result}) != stage.name) continue;
      sizes.insert(nodes);
      // A case of all the hosts that there were is now one of all that there are.
      if (nodes > 2 && nodes == result.run->cluster->host_count()) sizes.insert(hosts);
    }
    std::erase_if(sizes, [&](int nodes) { return nodes > hosts || nodes < 1; });
    if (!sizes.empty()) stage.add(fmt::format("--nodes {}", fmt::join(sizes, ",")));
  }

  [[nodiscard]] Stage with_rounds(Stage stage) const {
    std::set<std::size_t> sizes;
    Strings hosts;
    for (const GroupsAtOnce& round : rounds_.at(stage.name)) {
      Strings groups;
      for (const Strings& group : round) {
        groups.push_back(join(group, ","));
        sizes.insert(group.size());
        for (const std::string& host : group) add_once(hosts, host);
      }
      stage.add("--round " + join(groups, "/"));
    }
    if (stage.program() == "nccl_matrix") stage.add(fmt::format("--nodes {}", fmt::join(sizes, ",")));
    stage.name += part_suffix;
    stage.when = Stage::When::always;
    stage.hosts = addresses_of(hosts);
    return stage;
  }

  [[nodiscard]] Strings addresses_of(Strings names) const {
    std::ranges::sort(names, natural_less);
    for (std::string& name : names) name = record_.address_of(name);
    return names;
  }

  const AcceptRecord& record_;
  std::optional<Profile> profile_;
  const Report& report_;
  Strings retested_;
  Stages whole_;
  /// By stage: the hosts that must run all of it again, and the rounds that must run again as they were.
  std::map<std::string, Strings> owing_;
  std::map<std::string, std::set<GroupsAtOnce>> rounds_;
  std::set<std::string> forced_;
  std::set<Area> replayed_;
  /// Of the groups in which a retested host fell short.
  std::set<int> sizes_;
};

}  // namespace

Strings partners_in(const Report& report) {
  Strings partners;
  for (const Verdict status : {Verdict::pass, Verdict::incomplete}) {
    for (const HostVerdict& host : report.hosts)
      if (host.status == status && !has(report.exclude, host.name)) partners.push_back(host.name);
  }
  return partners;
}

Pass plan_retest(const RunFolder& folder, const Report& report, const Strings& retested,
                 const Strings& available) {
  return RetestPlanner(folder, report, retested).plan(available);
}

Pass plan_repeat(const RunFolder& folder, const Report& report) {
  Pass pass{folder.record.attempts.size()};
  Strings waiting;
  for (const HostVerdict& host : report.hosts) {
    if (has(report.exclude, host.name)) continue;
    pass.hosts.push_back(folder.record.address_of(host.name));
    if (host.status != Verdict::pass) waiting.push_back(host.name);
  }
  struct Spoilt {
    std::set<std::string> tests;
    std::set<std::size_t> nodes;
    std::set<int> gpus;
  };
  std::map<std::string, Spoilt> by_stage;
  for (const Fault& fault : report.faults) {
    for (const Evidence& evidence : fault.evidence) {
      if (!fault.where.is_in_a_host() || evidence.good() || evidence.measurement().diagnostic ||
          !includes_any(evidence.group().hosts, waiting))
        continue;
      Spoilt& spoilt = by_stage[stage_of(evidence)];
      spoilt.tests.insert(evidence.measurement().test.name());
      spoilt.nodes.insert(std::min(evidence.group().hosts.size(), pass.hosts.size()));
      spoilt.gpus.insert(evidence.measurement().shape.gpus_per_node);
    }
  }
  for (Stage stage : pass.hosts.size() < 2
                         ? Stages{}
                         : plan_stages(folder.record.options, folder.profile(), pass.hosts.size())) {
    if (!by_stage.contains(stage.name) || !stage.program().ends_with("_matrix") || stage.name == "locate")
      continue;
    const auto& [tests, nodes, gpus] = by_stage[stage.name];
    if (stage.name == "nccl_matrix") {
      stage.add(fmt::format("--collectives {} --nodes {} --gpus {}", fmt::join(tests, ","),
                            fmt::join(nodes, ","), fmt::join(gpus, ",")));
    }
    stage.name += part_suffix;
    stage.when = Stage::When::always;
    pass.stages.push_back(stage);
  }
  return pass;
}

}  // namespace shakedown
