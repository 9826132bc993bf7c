#include <algorithm>
#include <cmath>

#include "analysis/diagnose/blame/paths.h"
#include "analysis/report/sections.h"

namespace shakedown {
namespace {

Message describe_size(const Wiring& wiring) {
  const Topology& topology = wiring.best();
  const Message hosts = tr_n(topology.hosts.size(), "{} host", "{} hosts");
  if (topology.of_blocks) return tr("{} in {}", hosts, tr_n(topology.leaf_count(), "{} block", "{} blocks"));
  Messages counts{hosts, tr_n(topology.leaf_count(), "{} leaf", "{} leaves"),
                  tr_n(topology.spine_count(), "{} spine", "{} spines")};
  if (wiring.goes_by_cables) counts.push_back(tr_n(topology.cables.size(), "{} cable", "{} cables"));
  if (const std::size_t nameless = topology.nameless_count(); nameless > 0)
    counts.push_back(tr_n(nameless, "{} adapter with no host's name", "{} adapters with no host's name"));
  return join(counts);
}

}  // namespace

Section fabric_section(const Report& report) {
  Section section{.title = tr("Fabric")};
  const Wiring& wiring = report.inputs->wiring;
  if (wiring.tools.empty()) return section;
  if (!wiring.best().switches.empty())
    section.bullets.push_back({tr("{}, by {}", describe_size(wiring), join(wiring.tools))});
  if (const double cabled = wiring.cabled_ratio(); std::isfinite(cabled))
    section.bullets.push_back({tr("Oversubscription as cabled: {:.2f}:1", cabled)});
  if (const auto& spine = report.fabric.spine) {
    section.bullets.push_back(
        {tr("Oversubscription as measured: {:.2f}:1, from {} GB/s under a leaf and {} across the spine in {}",
            spine->ratio(), format_figure(spine->within_gb_s), format_figure(spine->across_gb_s),
            spine->subject)});
  }
  if (std::isfinite(report.fabric.bisection_gb_s)) {
    section.bullets.push_back({tr("Bisection bandwidth as measured: {} GB/s each way",
                                  format_figure(report.fabric.bisection_gb_s))});
  }
  if (routing_of(report) == Routing::adaptive)
    section.bullets.push_back({tr("Routing is adaptive, so a slow path cannot name its cable")});
  if (wiring.cabled.cables.empty() && !wiring.declared.cables.empty()) {
    section.bullets.push_back({tr("Slurm's view has no ports or rates, so the cables were not audited")});
  } else if (!has(wiring.tools, "ibqueryerrors")) {
    section.bullets.push_back({tr("The switches' error counters were not given")});
  }

  section.table = table_of({tr("Switch"), tr("Port"), tr("Other end"), tr("What to do")}, {});
  std::vector<const CablingTask*> tasks;
  for (const Finding& finding : report.findings)
    if (finding.task) tasks.push_back(&*finding.task);
  // In the order of a walk along the racks.
  std::ranges::stable_sort(tasks, [](const CablingTask* a, const CablingTask* b) {
    return natural_less(a->at_switch + " " + a->port, b->at_switch + " " + b->port);
  });
  for (const CablingTask* task : tasks)
    section.table.rows.push_back({task->at_switch, task->port, task->other_end, task->task});
  if (!wiring.best().racks.empty()) section.charts.emplace_back(fabric_map(report));
  return section;
}

}  // namespace shakedown
