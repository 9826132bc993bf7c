#include "analysis/report/document.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// With no profile, an item that has shown nothing amiss is only evidence.
Message items_passed(const Report& report) {
  Strings items;
  for (std::size_t item = 0; item < report.items.size() && !report.nodes.empty(); ++item)
    if (report.nodes[0].items[item].tested) items.push_back(report.items[item]);
  const std::optional<Cluster>& cluster = report.inputs->runs.at(0).cluster;
  return tr("{} passed {}", tr_n(cluster ? cluster->hosts[0].gpus.size() : 0, "{} GPU", "{} GPUs"),
            join(stored(items)));
}

}  // namespace

std::string render_gate(const Report& report, const Language& say) {
  Strings hosts;
  Messages reasons;
  for (const HostVerdict& host : report.hosts) {
    if (host.status != report.verdict) continue;
    hosts.push_back(host.name);
    reasons.insert(reasons.end(), host.reasons.begin(), host.reasons.end());
  }
  if (reasons.empty()) reasons = report.missing;
  Message word = report.headline();
  if (report.verdict == Verdict::pass) {
    reasons = {items_passed(report)};
    for (const Message& unread : report.depth.unread) reasons[0] += tr("; {}", unread);
    word = report.speed_judged ? tr("PASS") : tr("PASS (speed not judged)");
  }
  return printable(
             fmt::format("{} {}: {}", say(word), say(short_host_list(hosts)), say(join_some(reasons, 1)))) +
         "\n";
}

}  // namespace shakedown
