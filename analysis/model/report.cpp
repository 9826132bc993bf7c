#include "analysis/model/report.h"

#include "lib/core/host_list.h"

namespace shakedown {

Message Report::headline() const {
  const Message left_out = without.empty() ? "" : tr(", without {}", short_host_list(without));
  if (verdict != Verdict::pass) return (verdict == Verdict::fail ? tr("FAIL") : tr("INCOMPLETE")) + left_out;
  Messages remarks;
  if (!speed_judged) {
    remarks.push_back(tr("speed not judged"));
  } else if (!depth.only_floors.empty()) {
    remarks.push_back(tr("speed not judged for {}", join_some(depth.only_floors, 3)));
  }
  const Message shortcuts = join(depth.shortcuts);
  if (depth.kind == Depth::Kind::quick) {
    remarks.push_back(shortcuts.empty() ? tr("quick") : tr("quick: {}", shortcuts));
  } else if (depth.kind == Depth::Kind::full) {
    remarks.push_back(shortcuts.empty() ? tr("full") : tr("full, but {}", shortcuts));
  } else if (!shortcuts.empty()) {
    remarks.push_back(shortcuts);
  }
  remarks.insert(remarks.end(), depth.unread.begin(), depth.unread.end());
  const Message how = remarks.empty() ? "" : tr(" ({})", join(remarks, tr("; ")));
  // Scripts look for "PASS, without" and for "PASS (speed not judged".
  return tr("PASS") + (speed_judged ? left_out + how : how + left_out) +
         (depth.areas.empty() ? "" : tr(", for {} only", depth.areas));
}

double Report::share_passing() const {
  return static_cast<double>(std::ranges::count(hosts, Verdict::pass, &HostVerdict::status)) /
         static_cast<double>(host_index.count());
}

}  // namespace shakedown
