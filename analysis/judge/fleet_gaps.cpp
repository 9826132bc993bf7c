// Whether the inputs agree on which machines there are, and where.
#include "analysis/judge/judge.h"
#include "lib/cluster/ports.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// Each rail may be a subnet of its own, so a dump can be whole and still lack a rail.
void note_rails_without_cables(Judgement& judgement) {
  const Topology& cabled = judgement.inputs->wiring.cabled;
  Strings rails;
  Strings hosts;
  for (const auto& [name, host] : latest_inventory(judgement.inputs->runs)) {
    if (!cabled.hosts.contains(name)) continue;
    for (const Port& rail : usable_rails(host->ports)) {
      if (rail.link_layer != "InfiniBand" || cabled.cable_of(name, rail.name()) != nullptr) continue;
      add_once(rails, rail.name());
      hosts.push_back(name);
    }
  }
  if (rails.empty()) return;
  judgement.cautions.push_back(
      tr("The topology has no cable for {} on {}, so that cabling was not checked. Add the output of "
         "`ibnetdiscover -C ADAPTER` and `ibqueryerrors -C ADAPTER` for each",
         join(rails), short_host_list(hosts)));
}

}  // namespace

std::set<std::string> absent_hosts(const Inputs& inputs) {
  std::set<std::string> hosts;
  for (const Run& run : inputs.runs)
    for (const Absence& absence : run.absences) hosts.insert(absence.host);
  return hosts;
}

void check_expected_hosts(Judgement& judgement) {
  const std::vector<Run>& runs = judgement.inputs->runs;
  if (std::ranges::none_of(runs, &Run::expects_hosts)) return;
  std::set<std::string> known = absent_hosts(*judgement.inputs);
  for (const Run& run : runs) {
    for (const Measurement& measurement : run.cluster ? std::span<const Measurement>() : run.measurements) {
      for (const Group& group : measurement.groups) known.insert(group.hosts.begin(), group.hosts.end());
    }
    if (!run.cluster || run.measurements.empty()) continue;
    for (const Host& host : run.cluster->hosts) known.insert({host.name, host.machine});
  }
  std::set<std::string> lacking;
  for (const Run& run : runs) {
    for (const std::string& host : run.hosts)
      if (run.expects_hosts && !known.contains(host)) lacking.insert(host);
  }
  if (lacking.empty()) return;
  const Strings hosts(lacking.begin(), lacking.end());
  judgement.gaps.push_back(
      {.text = tr("no result names {}, which the cluster should have", short_host_list(hosts)),
       .hosts = hosts});
}

void check_identities(Judgement& judgement) {
  std::map<std::pair<std::string, int>, const Host*> first_seen;
  std::set<std::string> shared_names;
  for (const Run& run : judgement.inputs->runs) {
    // Pretended nodes have their machine's GPUs.
    if (run.rehearsal) return;
    for (std::size_t at = 0; run.cluster && at < run.cluster->hosts.size(); ++at) {
      const Host& host = run.cluster->hosts[at];
      if (host.gpus.empty() || host.gpus[0].uuid.empty()) continue;
      const Host& first = *first_seen.try_emplace({host.name, run.attempt}, &host).first->second;
      const bool same_count = first.gpus.size() == host.gpus.size() && host.gpus.size() > 1;
      if (same_count &&
          std::ranges::find_first_of(host.gpus, first.gpus, {}, &Gpu::uuid, &Gpu::uuid) == host.gpus.end())
        shared_names.insert(host.name);
    }
  }
  for (const std::string& name : shared_names) {
    judgement.gaps.push_back(
        {.text = tr("two machines with different GPUs go by the name {}. If its GPUs were replaced, "
                    "give the later results with --retest",
                    name),
         .hosts = {name}});
  }

  std::map<std::string, std::string> owners;
  std::set<Strings> twins;
  for (const auto& [name, host] : latest_inventory(judgement.inputs->runs)) {
    for (const Gpu& gpu : host->gpus) {
      const std::string& owner = owners.try_emplace(gpu.uuid, name).first->second;
      if (owner != name && !gpu.uuid.empty()) twins.insert({owner, name});
    }
  }
  for (const Strings& names : twins) {
    judgement.gaps.push_back(
        {.text = tr("{} and {} show the same GPU, so they may be one machine. Test both again, "
                    "under their own names",
                    names[0], names[1]),
         .hosts = names});
  }
}

void check_topology(Judgement& judgement) {
  const Inputs& inputs = *judgement.inputs;
  const Wiring& wiring = inputs.wiring;
  if (wiring.tools.empty()) return;
  if (wiring.partial) {
    judgement.add_gap(
        nullptr,
        tr("the topology is cut off, or lacks some of the switches that it names. Capture it again"));
  }
  if (wiring.lacks_counters) {
    judgement.add_gap(nullptr, tr("ibqueryerrors failed or its output is cut off, so a cable's errors may be "
                                  "missing. Capture the topology again"));
  }
  if (!wiring.conflicts.empty()) {
    judgement.add_gap(nullptr, tr("the topologies differ on what is plugged into {}. Give only the latest",
                                  join_some(wiring.conflicts, 3)));
  }
  note_rails_without_cables(judgement);
  if (wiring.best().racks.empty()) return;
  Strings unplaced;
  Strings unmeasured;
  for (const std::string& host : inputs.measured)
    if (wiring.best().rack_of(host) == nowhere) unplaced.push_back(host);
  for (const auto& [host, place] : wiring.best().hosts) {
    if (!inputs.measured.empty() && place.rack != nowhere && !inputs.measured.contains(host))
      unmeasured.push_back(host);
  }
  if (!unplaced.empty())
    judgement.cautions.push_back(tr("The topology has no leaf for {}", short_host_list(unplaced)));
  if (!unmeasured.empty()) {
    judgement.cautions.push_back(
        tr("The verdict is not about {}, which only the topology names", short_host_list(unmeasured)));
  }
}

}  // namespace shakedown
