#include "analysis/report/sections.h"
#include "lib/cluster/differences.h"

namespace shakedown {
namespace {

/// For each variant, that of the case with the most connections. Groups that ran side by side on the same
/// hosts count as one.
Messages transports_of(const Run& run) {
  Messages transports;
  if (run.transport.known()) transports.push_back(tr("NCCL used {}", run.transport.summary()));
  std::map<std::string, std::pair<Transport, Shape>> widest;
  const auto width = [](const Transport& used) {
    return std::pair(used.network_links, used.p2p_links + used.shared_memory_links);
  };
  for (const Measurement& measurement : run.measurements) {
    Transport used;
    for (const Group& group : measurement.groups) {
      if (group.round == measurement.groups[0].round && *group.hosts == *measurement.groups[0].hosts)
        used.merge(*group.transport);
    }
    if (!used.known() || measurement.shape.ranks() < 2) continue;
    const auto [entry, added] = widest.try_emplace(measurement.variant, used, measurement.shape);
    if (width(used) > width(entry->second.first)) entry->second = {used, measurement.shape};
  }
  Messages distinct;
  for (const auto& [variant, found] : widest) add_once(distinct, found.first.summary());
  for (const auto& [variant, found] : widest) {
    add_once(transports, distinct.size() == 1 ? tr("NCCL used {}", distinct[0])
                                              : tr("In {} {}, NCCL used {}", found.second.name(), variant,
                                                   found.first.summary()));
  }
  return transports;
}

Bullet describe_run(const Run& run) {
  Bullet bullet{tr("{}: {}", run.source, run.command.empty() ? run.program() : run.command)};
  if (run.cluster) {
    Messages traits;
    for (const auto& [name, value] : run.usual_traits()) {
      if (has(Strings{"gpus", "gpu_model", "rails", "nccl", "driver", "mpi"}, name)) {
        traits.push_back(tr("{} {}", name, Message::stored(value)));
      }
    }
    bullet.details.push_back(join(traits, tr("; ")));
  }
  if (!run.notes.empty()) bullet.details.push_back(join_some(run.notes, 3));
  for (const Measurement& measurement : run.measurements) {
    for (const Message& note : measurement.notes)
      add_once(bullet.details, tr("{}: {}", measurement.test, note));
  }
  std::ranges::copy(transports_of(run), std::back_inserter(bullet.details));
  return bullet;
}

}  // namespace

Section input_section(const Report& report) {
  constexpr std::size_t listed_whole = 8;
  const std::vector<Run>& runs = report.inputs->runs;
  Section section{.title = tr("Inputs")};
  for (const Run& run : runs) {
    if (section.bullets.size() == max_bullets) break;
    Bullet bullet = describe_run(run);
    if (runs.size() <= listed_whole || !bullet.details.empty() || section.bullets.empty())
      section.bullets.push_back(std::move(bullet));
  }
  if (section.bullets.size() < runs.size())
    section.remarks = {tr("And {} more; --format json has them all.", runs.size() - section.bullets.size())};
  return section;
}

Section environment_section(const Report& report) {
  Section section{.title = tr("Environment and transport")};
  section.table.columns = {{tr("Case")}, {tr("What NCCL used")}};
  std::map<Message, Strings> by_transport;
  for (const Result& result : report.results) {
    if (result.group->transport->known() && result.measurement->shape.ranks() != 1) {
      add_once(by_transport[result.group->transport->summary()],
               result.measurement->shape.name() + " " + result.measurement->variant);
    }
  }
  for (const auto& [transport, cases] : by_transport) {
    section.table.rows.push_back({join_some(cases, 8), transport});
  }
  for (const Finding& finding : report.findings) {
    if (finding.kind == FindingKind::environment_differs) {
      section.bullets.push_back({tr("{}: {}", finding.subject, finding.message)});
    }
  }
  const bool inventoried =
      std::ranges::any_of(report.inputs->runs, [](const Run& run) { return run.cluster.has_value(); });
  if (section.bullets.empty()) {
    section.remarks.emplace_back(inventoried ? tr("No difference between the hosts was found.")
                                             : tr("The inputs hold no inventory of the hosts."));
  }
  if (by_transport.empty()) {
    section.remarks.emplace_back(
        tr("No NCCL log shows traffic between GPUs, so the transport is not known."));
  }
  cap_bullets(section);
  return section;
}

}  // namespace shakedown
