#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/comparison.h"
#include "analysis/judge/profile_choice.h"
#include "lib/cluster/differences.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

constexpr FindingKind differs = FindingKind::environment_differs;

void compare_with_profile(const Judgement& judgement, const Run& run, Findings& found) {
  const Profile& profile = *judgement.profile;
  const Hardware& hardware = profile.hardware;
  const auto note = [&](const Message& assumed, const Message& actual) {
    found.add({differs, tr("profile {}", profile.name),
               tr("it was written for {}, and the hosts have {}", assumed, actual)});
  };
  if (!judgement.other_models.empty()) return;
  if (!gpus_match(run, hardware).value_or(true)) {
    note(hardware.gpu_names.empty() ? join(verbatim(hardware.pci_ids), tr(" or ")) : hardware.gpu_names[0],
         run.gpu_name);
  }
  if (!run.cluster || !run.real_hardware()) return;
  const Host& host = run.cluster->hosts[0];
  if (hardware.gpus_per_node > 0 && !host.gpus.empty() && std::ssize(host.gpus) != hardware.gpus_per_node) {
    note(tr("{} GPUs per node", hardware.gpus_per_node), std::to_string(host.gpus.size()));
  }
  const std::string rails = run.usual_traits().at("rails");
  if (hardware.rails.count > 0 && !rails.starts_with(hardware.rails.text() + "G")) {
    note(tr("{}G rails", hardware.rails.text()), Message::stored(rails));
  }
}

/// A host that has dropped out of its rack's clique is judged as one on the network, and could pass so.
void report_split_domains(const Cluster& cluster, Findings& found) {
  const std::map<std::string, Strings> cliques = hosts_by_clique(cluster);
  std::map<std::string, std::size_t> largest;
  for (const auto& [clique, hosts] : cliques) {
    std::size_t& most = largest[clique.substr(0, clique.find('/'))];
    most = std::max(most, hosts.size());
  }
  Strings apart;
  for (const Host& host : cluster.hosts) {
    const std::string clique = host.clique();
    const bool alone = clique.empty()
                           ? !host.gpus.empty() && host.gpus[0].nvlink_domain != Gpu::unread
                           : cliques.at(clique).size() == 1 && largest[host.gpus[0].nvlink_domain] > 1;
    if (alone && !cliques.empty()) apart.push_back(host.name);
  }
  if (apart.empty() || cluster.rehearsal) return;
  found.add({.kind = differs,
             .subject = host_list(apart),
             .message = tr("other hosts are in an NVLink clique, and it shares none with them. Check the "
                           "partitions, and the Fabric section of nvidia-smi -q"),
             .where = Location::named(Location::Kind::fleet, tr("the NVLink partition")),
             .blocks_pass = apart});
}

using TraitValues = std::map<std::string, Strings>;

void add_traits(TraitValues& values, const Measurement& measurement) {
  const Transport& used = *measurement.groups[0].transport;
  if (!used.nccl_version.empty()) add_once(values["nccl"], used.nccl_version);
  if (!used.network.empty()) add_once(values["network"], used.network);
  if (used.network_links > 0) {
    add_once(values["gpudirect"], std::string(used.lacks_gpudirect() ? "off" : "on"));
  }
  if (!measurement.data_type.empty()) add_once(values["data_type"], measurement.data_type);
}

/// All that a set of inputs says of where and how it ran.
Traits traits_of_inputs(const Inputs& inputs) {
  TraitValues values;
  for (const Run& run : inputs.runs) {
    Traits traits = run.usual_traits();
    if (!run.gpu_name.empty()) traits.try_emplace("gpu_model", run.gpu_name);
    if (!run.backend.empty()) traits["backend"] = run.backend + (run.rehearsal ? " (rehearsal)" : "");
    traits.insert(run.environment.begin(), run.environment.end());
    for (const auto& [name, value] : traits) add_once(values[name], value);
    for (const Measurement& measurement : run.measurements) add_traits(values, measurement);
  }
  Traits joined;
  for (auto& [name, all] : values) {
    std::ranges::sort(all);
    joined[name] = join(all, " and ");
  }
  return joined;
}

void compare_traits(const Judgement& judgement, const Inputs& baseline, const Message& called,
                    Findings& found) {
  const Traits before = traits_of_inputs(baseline);
  const Traits now = traits_of_inputs(*judgement.inputs);
  const auto inventoried = [](const Inputs& inputs) {
    return std::ranges::any_of(inputs.runs, [](const Run& run) { return run.cluster.has_value(); });
  };
  Traits all = before;
  all.insert(now.begin(), now.end());
  for (const auto& [trait, ignored] : all) {
    // A log's silence is not absence, except about variables, whose appearance is worth a look either way.
    const bool silent = !(before.contains(trait) && now.contains(trait)) && !trait.starts_with("NCCL_") &&
                        !(inventoried(baseline) && inventoried(*judgement.inputs));
    const auto value = [&key = trait](const Traits& traits) {
      return traits.contains(key) ? traits.at(key) : "absent";
    };
    if (silent || value(before) == value(now)) continue;
    found.add({.kind = differs,
               .subject = called,
               .message = tr("{} went from {} to {}", trait == "nccl" ? "NCCL" : trait,
                             Message::stored(value(before)), Message::stored(value(now))),
               .is_against_a_baseline = true});
  }
}

}  // namespace

void diagnose_changes(const Judgement& judgement, Findings& found) {
  for (const Change& change : judgement.changes) {
    if (change.outcome == Comparison::Outcome::same) continue;
    found.add(
        {change.outcome == Comparison::Outcome::worse ? FindingKind::regression : FindingKind::improvement,
         name_with_variant(change.key),
         tr("{}: {} against {} in the {}", describe(change),
            change.moved[0].quoted(change.before * change.ratio), change.moved[0].quoted(change.before),
            change.baseline->title())});
  }
  for (const auto& [baseline, gone] : judgement.baselines) {
    if (!gone.empty()) {
      found.add({FindingKind::not_compared, baseline->title(),
                 tr("these have no valid result now: {}", join_some(gone))});
    }
    compare_traits(judgement, baseline->inputs, baseline->title(), found);
    for (const Message& message : baseline->inputs.unreadable)
      found.add({FindingKind::not_compared, tr("baseline"), tr("unreadable: {}", message)});
  }
}

void diagnose_environment(const Judgement& judgement, Findings& found) {
  for (const Run& run : judgement.inputs->runs) {
    if (judgement.profile) compare_with_profile(judgement, run, found);
    if (!run.cluster) continue;
    for (const Difference& difference : run.compared_hosts().differences) {
      found.add({differs, host_list(difference.hosts), difference.message});
    }
    report_split_domains(*run.cluster, found);
    for (const std::string& warning : run.cluster->warnings) {
      found.add({FindingKind::launch_warning, run.source, Message::stored(warning)});
    }
  }
}

}  // namespace shakedown
