#include <cmath>

#include "analysis/judge/comparison.h"
#include "analysis/report/document.h"
#include "analysis/report/sections.h"
#include "analysis/report/sections/rail_grid.h"
#include "lib/cluster/differences.h"

namespace shakedown {

Section summary_section(const Report& report) {
  std::map<Status, std::size_t> tally;
  for (const Result& result : report.results) ++tally[result.status];
  Messages counts;
  for (const auto& [status, count] : tally) counts.emplace_back(fmt::format("{} {}", count, name_of(status)));
  Section section{.title = tr("Verdict: {}", report.headline())};
  Messages record{report.inputs->cluster_name, report.hosts.empty() ? "" : acceptance_of(report)};
  std::erase(record, "");
  Message opening = join(record, tr(": "));
  if (const Message dates = dates_of(report); !dates.empty()) opening = tr("{}. {}", opening, dates);
  if (!opening.empty()) section.bullets.push_back({opening});
  section.bullets.push_back(
      {tr("Scope: {}{}", report.scope, counts.empty() ? "" : tr(" ({})", join(counts)))});
  if (!report.hosts.empty()) section.bullets.push_back({tr("Hosts: {}", tally_hosts(report))});
  section.bullets.push_back({tr("Coverage: {}", describe_coverage(report.coverage))});
  section.bullets.push_back({report.profile ? tr("Profile: {}, {}", report.profile->name, report.profile_note)
                                            : tr("No profile: {}", report.profile_note)});
  for (const Message& caution : report.cautions) section.bullets.push_back({caution});
  for (const Message& failure : report.failures) {
    section.bullets.push_back({tr("Failed: {}", failure), {}, true});
  }
  for (const Message& missing : report.missing) {
    section.bullets.push_back({tr("Missing: {}", missing), {}, true});
  }
  if (!report.inputs->ignored.empty()) {
    section.bullets.push_back({tr("Not results, and ignored: {}", join_some(report.inputs->ignored))});
  }
  cap_bullets(section);
  return section;
}

namespace {

Message afterword(const Finding& finding) {
  Messages words;
  if (finding.is_suspect())
    words.push_back(tr("confidence {}", word_for(finding.confidence.value_or(Confidence::low))));
  if (action_of(finding) != Action::accept) words.push_back(tr("action {}", word_for(action_of(finding))));
  return words.empty() ? "" : tr(" ({})", join(words, tr("; ")));
}

Section findings(const Report& report, Detail detail) {
  Section section{.title = tr("Findings")};
  // Findings that differ only in their subject, by the first of them.
  std::map<std::tuple<FindingKind, Message, Message>, const Finding*> firsts;
  std::map<const Finding*, Messages> alike;
  std::set<const Finding*> in_faults;
  for (const Fault& fault : report.faults) {
    for (std::size_t at = 1; at < fault.findings.size(); ++at)
      in_faults.insert(&report.findings[fault.findings[at]]);
  }
  for (const Finding& finding : report.findings) {
    // A fault says what its many GPUs have alike.
    if (detail != Detail::full && finding.kind == FindingKind::outlier && in_faults.contains(&finding))
      continue;
    const Finding* first =
        firsts.try_emplace({finding.kind, finding.message, afterword(finding)}, &finding).first->second;
    alike[detail == Detail::full ? &finding : first].push_back(finding.subject);
  }
  for (const auto& [finding, subjects] : alike) {
    Finding merged = *finding;
    merged.subject = join_some(subjects, 12);
    section.bullets.push_back(
        {merged.text() + afterword(merged), {}, merged.kind == FindingKind::environment_differs});
  }
  cap_bullets(section);
  return section;
}

Messages matrix_row(const Report& report, const Result& result, bool by_nodes) {
  const Measurement& measurement = *result.measurement;
  const bool ambiguous =
      report.inputs->runs.size() > 1 || measurement.groups.size() > 1 || measurement.shape.nodes == 0;
  return {measurement.test.name(),
          measurement.shape.nodes > 0 ? measurement.shape.name() : "",
          measurement.also_covers.empty() ? measurement.variant : tr("any pxn"),
          measurement.device,
          ambiguous ? origin_of(result) : "",
          format_figure(result.value),
          result.unit(),
          result.point != nullptr && result.point->bytes > 0 ? format_size(result.point->bytes) : "",
          format_percent(result.noise()),
          format_percent(result.point != nullptr ? result.point->rank_spread : unknown),
          format_figure(result.threshold),
          format_figure(result.ceiling.expected),
          format_percent(result.share_of_ceiling()),
          format_figure(result.wire_gb_s),
          format_ratio(result.scale),
          format_percent(result.efficiency),
          by_nodes ? format_ratio(result.node_scale) : "",
          name_of(result.status)};
}

Section result_list(const Report& report, Detail detail) {
  Section section{.title = tr("Results")};
  section.table.columns = {{tr("Test")},         {tr("Shape")},          {tr("Variant")},
                           {tr("Device")},       {tr("Hosts")},          {tr("Value"), true},
                           {tr("Unit")},         {tr("At"), true},       {tr("Noise"), true},
                           {tr("Spread"), true}, {tr("Limit"), true},    {tr("Ceiling"), true},
                           {tr("Share"), true},  {tr("Wire"), true},     {tr("Scale"), true},
                           {tr("Eff."), true},   {tr("By nodes"), true}, {tr("Status")}};
  section.table.keys = 5;
  const bool by_nodes = std::ranges::any_of(
      report.results, [](const Result& result) { return result.node_scale > 0 && result.node_scale != 1; });
  const auto belongs = [&](const Result& result) {
    return result.measurement->test.has_peers() && !is_on_a_grid(result) &&
           (detail == Detail::full || (!is_in_the_matrix(result) && !result.run->is_of_a_workload()));
  };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(report.results, belongs));
  const bool many = count > max_rows;
  for (const Result& result : report.results) {
    if (section.table.rows.size() == max_rows) break;
    if (!belongs(result) || (many && result.status <= Status::evidence)) continue;
    section.table.rows.push_back(matrix_row(report, result, by_nodes));
  }
  if (many) {
    section.remarks.push_back(
        tr("Of {} results, only those that did not pass are listed, up to {}; --format csv has them all.",
           count, max_rows));
  }
  if (std::ranges::any_of(report.results, [&](const Result& result) {
        return belongs(result) && std::isfinite(result.scale) &&
               result.measurement->test.is(Scope::collective);
      })) {
    section.remarks.emplace_back(
        tr("Value is bus bandwidth. Scale and Eff. are against the fewest GPUs per node, By nodes against "
           "the fewest nodes."));
  }

  const auto of_one_rank = [](const Messages& row) { return has(row, Message(Shape{1, 1}.name())); };
  if (std::ranges::any_of(section.table.rows, of_one_rank)) section.remarks.push_back(remark_on_one_rank());
  if (detail == Detail::full) return section;
  // A blank column is dropped.
  for (Messages& row : section.table.rows)
    for (const std::size_t minor : {9U, 13U, 14U, 15U, 16U}) row[minor] = "";
  return section;
}

Section comparisons(const Report& report, Message title, bool of_baselines) {
  Section section{.title = std::move(title)};
  section.table.columns = {
      {tr("Case")}, {tr("Value"), true}, {tr("Against")}, {tr("Its value"), true}, {tr("Outcome")}};
  for (const Result& result : report.results) {
    std::vector<Comparison> all = of_baselines ? result.against_baselines : std::vector<Comparison>{};
    if (!of_baselines && result.against_variant) all = {*result.against_variant};
    for (const Comparison& comparison : all) {
      section.table.rows.push_back({result.case_name(), format_figure(comparison.other * comparison.ratio),
                                    comparison.against, format_figure(comparison.other),
                                    describe(comparison)});
    }
  }
  return section;
}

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

Section sources(const Report& report) {
  Section section{.title = tr("Inputs")};
  for (const Run& run : report.inputs->runs) {
    Bullet bullet = describe_run(run);
    if (report.inputs->runs.size() <= 8 || !bullet.details.empty() || section.bullets.empty()) {
      section.bullets.push_back(std::move(bullet));
    }
  }
  cap_bullets(section);
  return section;
}

}  // namespace

Message word_for(Action action) {
  return std::array{tr("accept"), tr("retest"), tr("configure"), tr("reboot"), tr("repair")}.at(
      static_cast<std::size_t>(action));
}

Message word_for(Confidence confidence) {
  return std::array{tr("low"), tr("medium"), tr("high")}.at(static_cast<std::size_t>(confidence));
}

void cap_bullets(Section& section) {
  if (section.bullets.size() <= max_bullets) return;
  section.remarks.push_back(
      tr("And {} more; --format json has them all.", section.bullets.size() - max_bullets));
  section.bullets.resize(max_bullets);
}

std::string format_ratio(double value) { return std::isfinite(value) ? fmt::format("{:.2f}x", value) : "-"; }

void trim_sections(Document& document) {
  std::erase_if(document, [](const Section& section) { return section.empty(); });
  for (Section& section : document) {
    auto& [columns, rows, keys] = section.table;
    for (std::ptrdiff_t index = std::ssize(columns) - 1; index >= 0; --index) {
      const auto blank = [&](const Messages& row) {
        return has(Strings{"", "-"}, row.begin()[index].english());
      };
      if (!std::ranges::all_of(rows, blank)) continue;
      columns.erase(columns.begin() + index);
      if (std::cmp_less(index, keys)) --keys;
      for (Messages& row : rows) row.erase(row.begin() + index);
    }
    if (rows.size() <= max_rows) continue;
    section.remarks.push_back(tr("And {} more; --format json has them all.", rows.size() - max_rows));
    rows.resize(max_rows);
  }
}

Document compose(const Report& report, Detail detail) {
  const bool full = detail == Detail::full;
  Document document{summary_section(report),  fault_section(report),    host_verdicts(report),
                    findings(report, detail), contract_section(report), attempts_section(report),
                    trend_section(report),    fabric_section(report),   normal_section(report)};
  const auto add = [&](std::vector<Section> sections) {
    std::ranges::move(sections, std::back_inserter(document));
  };
  add(node_sections(report, detail));
  add({tuning_section(report)});
  add({full ? Section{} : collective_matrix(report), result_list(report, detail), jitter_section(report)});
  add(rdma_sections(report));
  add(training_sections(report));
  add(workload_sections(report));
  add({shortfall_section(report, detail), full ? comparisons(report, tr("Variants"), false) : Section{},
       comparisons(report, tr("Against the baseline"), true), full ? gpu_section(report) : Section{},
       sources(report)});
  trim_sections(document);
  return document;
}

}  // namespace shakedown
