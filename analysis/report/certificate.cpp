#include "analysis/import/run_folder/checksums.h"
#include "analysis/report/sections.h"
#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/host_list.h"
#include "lib/core/version.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

/// A list that would not fit on the page is left to the report.
Message listed(const Strings& hosts) {
  constexpr std::size_t longest = 700;
  const std::string list = host_list(hosts);
  return list.size() <= longest ? list : tr("the {} hosts that the report lists so", hosts.size());
}

/// Each file, if they fit on the page. One checksum stands for all, whatever their names and their order.
void add_results(TextTable& table, const std::vector<Path>& files) {
  constexpr std::size_t listed_whole = 12;
  Strings sums;
  for (const Path& file : files) {
    if (!std::filesystem::is_regular_file(file))
      throw Error("a certificate needs the checksum of {}, which is no file. Save it as one", file.string());
    sums.push_back(sha256_of(file));
    if (files.size() <= listed_whole) table.rows.push_back({file.filename().string(), sums.back()});
  }
  if (files.size() < 2) return;
  std::ranges::sort(sums);
  table.rows.push_back(
      {tr("all {} files of results together", files.size()), sha256_of_text(join(sums, "\n") + "\n")});
}

Section checksum_section(const Report& report) {
  Section section{.title = tr("What was judged, and by which limits")};
  section.table = table_of({tr("File")}, {}, {tr("SHA-256")});
  if (report.profile) {
    const Strings built_in = built_in_profile_names();
    for (const std::string& origin : report.profile->origins) {
      if (!has(built_in, origin) && std::filesystem::is_regular_file(origin))
        section.table.rows.push_back({Path(origin).filename().string(), sha256_of(Path(origin))});
    }
    section.table.rows.push_back(
        {tr("the whole profile, as --show-profile prints it"), sha256_of_text(to_yaml(*report.profile))});
  }
  add_results(section.table, report.inputs->files);
  return section;
}

Section signature_section(const Report& report, bool accepts_some) {
  Section section{.title = tr("Signatures")};
  if (report.depth.kind == Depth::Kind::quick) {
    section.remarks = {tr("This was a quick test. Run accept --full before you sign")};
  } else if (!accepts_some) {
    section.remarks = {tr("No host was accepted, so there is nothing to sign for")};
  } else {
    section.table = table_of({tr("For"), tr("Name"), tr("Date"), tr("Signature")}, {});
    const std::string line(24, '_');
    section.table.rows = {{tr("the customer"), line, line, line}, {tr("the vendor"), line, line, line}};
  }
  return section;
}

}  // namespace

Document compose_certificate(const Report& report) {
  constexpr std::size_t most_cautions = 4;
  Strings accepted;
  Strings others = report.without;
  for (const HostVerdict& host : report.hosts)
    (host.status == Verdict::pass ? accepted : others).push_back(host.name);
  const Message dates = dates_of(report);
  Messages lines{
      report.inputs->cluster_name.empty() ? "" : tr("The cluster: {}", report.inputs->cluster_name),
      tr("Scope: {}{}", report.scope, ""),
      depth_line(report),
      report.profile ? tr("The limits are those of the profile {}", report.profile->name)
                     : tr("No profile: {}", report.profile_note),
      dates.empty() ? tr("The inputs do not say when they were measured") : dates,
      accepted.empty() ? acceptance_of(report) : tr("{}: {}", acceptance_of(report), listed(accepted)),
      others.empty() ? "" : tr("Not accepted: {}", listed(others)),
      report.faults.empty() ? "" : tr("Open faults: {}", report.faults.size()),
      report.verdict == Verdict::pass ? smallest_loss_line(report) : ""};
  const std::size_t shown = std::min(report.cautions.size(), most_cautions);
  std::copy_n(report.cautions.begin(), shown, std::back_inserter(lines));
  if (report.cautions.size() > shown)
    lines.push_back(tr("The report has all {} cautions", report.cautions.size()));
  Section summary{.title = tr("Acceptance certificate: {}", report.headline()),
                  .remarks = {tr("This report was written on {} by Shakedown {}.", today(), version)}};
  for (const Message& line : lines)
    if (!line.empty()) summary.bullets.push_back({line});
  Document document{summary, checksum_section(report), signature_section(report, !accepted.empty())};
  for (Section& section : document) section.place = Section::Place::first_page;
  return document;
}

}  // namespace shakedown
