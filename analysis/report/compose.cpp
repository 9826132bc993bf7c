#include <cmath>

#include "analysis/judge/comparison.h"
#include "analysis/report/document.h"
#include "analysis/report/normal.h"
#include "analysis/report/rail_grid.h"
#include "analysis/report/sections.h"
#include "lib/cluster/differences.h"
#include "lib/core/file.h"

namespace shakedown {
namespace {

std::string case_name(const Result& result) {
  const std::string& variant = result.measurement->variant;
  return result.subject() + (variant.empty() ? "" : " " + variant);
}

/// Enough to tell results of the same case apart.
std::string origin(const Result& result) {
  const Strings& hosts = result.group->culprits.empty() ? result.group->hosts : result.group->culprits;
  return hosts.empty() ? Path(result.run->source).filename().string() : join_some(hosts, 2);
}

Section summary(const Report& report) {
  std::map<Status, std::size_t> tally;
  for (const Result& result : report.results) ++tally[result.status];
  Strings counts;
  for (const auto& [status, count] : tally) counts.push_back(fmt::format("{} {}", count, name_of(status)));
  Section section{.title = "Verdict: " + report.headline()};
  section.bullets.push_back(
      {fmt::format("Scope: {}{}", report.scope, counts.empty() ? "" : " (" + join(counts) + ")")});
  if (!report.hosts.empty()) section.bullets.push_back({"Hosts: " + tally_hosts(report)});
  section.bullets.push_back({"Coverage: " + describe_coverage(report.coverage)});
  section.bullets.push_back({report.profile
                                 ? fmt::format("Profile: {}, {}", report.profile->name, report.profile_note)
                                 : "No profile: " + report.profile_note});
  for (const std::string& caution : report.cautions) section.bullets.push_back({caution});
  for (const std::string& failure : report.failures) {
    section.bullets.push_back({"Failed: " + failure, {}, true});
  }
  for (const std::string& missing : report.missing) {
    section.bullets.push_back({"Missing: " + missing, {}, true});
  }
  if (!report.inputs->ignored.empty()) {
    section.bullets.push_back({"Not results, and ignored: " + join_some(report.inputs->ignored)});
  }
  cap_bullets(section);
  return section;
}

std::string afterword(const Finding& finding) {
  Strings words;
  if (finding.kind.starts_with("suspect")) words.push_back("confidence " + finding.confidence);
  if (action_of(finding) != Action::accept) words.push_back("action " + name_of(action_of(finding)));
  return words.empty() ? "" : " (" + join(words, "; ") + ")";
}

Section findings(const Report& report) {
  Section section{.title = "Findings"};
  for (const Finding& finding : report.findings) {
    section.bullets.push_back(
        {fmt::format("{}: {}: {}{}", finding.kind, finding.subject, finding.message, afterword(finding)),
         {},
         finding.kind == "environment_differs"});
  }
  cap_bullets(section);
  if (!report.exclude.empty()) {
    section.remarks.push_back("To leave the suspects out: sbatch " +
                              shell_quoted("--exclude=" + report.exclude));
  }
  return section;
}

Section matrix(const Report& report) {
  Section section{.title = "Results"};
  section.table.columns = {{"Test"},           {"Shape"},        {"Variant"},     {"Device"},
                           {"Hosts"},          {"Value", true},  {"Unit"},        {"At", true},
                           {"Noise", true},    {"Spread", true}, {"Limit", true}, {"Ceiling", true},
                           {"Share", true},    {"Wire", true},   {"Scale", true}, {"Eff.", true},
                           {"By nodes", true}, {"Status"}};
  const bool by_nodes = std::any_of(report.results.begin(), report.results.end(), [](const Result& result) {
    return result.node_scale > 0 && result.node_scale != 1;
  });
  const auto belongs = [](const Result& result) {
    return has(tabled_tests(), result.measurement->test) && !is_on_a_grid(result);
  };
  const auto count =
      static_cast<std::size_t>(std::count_if(report.results.begin(), report.results.end(), belongs));
  const bool many = count > max_rows;
  for (const Result& result : report.results) {
    if (!belongs(result) || section.table.rows.size() == max_rows ||
        (many && result.status <= Status::evidence)) {
      continue;
    }
    const Measurement& measurement = *result.measurement;
    const bool ambiguous =
        report.inputs->runs.size() > 1 || measurement.groups.size() > 1 || measurement.shape.nodes == 0;
    section.table.rows.push_back(
        {measurement.test, measurement.shape.nodes > 0 ? measurement.shape.name() : "",
         measurement.also_covers.empty() ? measurement.variant : "any pxn", measurement.device,
         ambiguous ? origin(result) : "", format_figure(result.value), result.unit(),
         result.point != nullptr && result.point->bytes > 0 ? format_size(result.point->bytes) : "",
         format_percent(result.noise()),
         format_percent(result.point != nullptr ? result.point->rank_spread : unknown),
         format_figure(result.threshold), format_figure(result.ceiling.expected),
         format_percent(result.share_of_ceiling()), format_figure(result.wire_gb_s),
         format_ratio(result.scale), format_percent(result.efficiency),
         by_nodes ? format_ratio(result.node_scale) : "", name_of(result.status)});
  }
  section.table.drop_empty_columns();
  if (many) {
    section.remarks.push_back(fmt::format(
        "Of {} results, only those that did not pass are listed, up to {}; --format csv has them all.", count,
        max_rows));
  }
  if (std::any_of(report.results.begin(), report.results.end(), [](const Result& result) {
        return std::isfinite(result.scale) && is_collective(result.measurement->test);
      })) {
    section.remarks.emplace_back(
        "Value is bus bandwidth. Scale and Eff. are against the fewest GPUs per node, By nodes against the "
        "fewest nodes.");
  }

  if (std::any_of(section.table.rows.begin(), section.table.rows.end(),
                  [](const Strings& row) { return has(row, "1x1"); })) {
    section.remarks.emplace_back(
        "With one rank nothing crosses a link: the figure is 0 by definition, or that of a local copy.");
  }
  return section;
}

Section shortfalls(const Report& report) {
  Section section{.title = "What did not pass"};
  std::vector<const Result*> worst_first;
  std::map<std::string, Strings> skipped;
  for (const Result& result : report.results) {
    if (result.run->program == "node_check") continue;  // Each node's are under its name.
    if (result.status == Status::skip) skipped[result.reason].push_back(case_name(result));
    if (result.status > Status::skip) worst_first.push_back(&result);
  }
  std::stable_sort(worst_first.begin(), worst_first.end(),
                   [](const Result* a, const Result* b) { return a->group->health > b->group->health; });
  // One dead link spoils many cases in the same words.
  std::map<std::string, Strings> broken;
  for (const Result* result : worst_first) {
    if (result->group->health != Health::sound) add_once(broken[result->reason], case_name(*result));
  }
  for (const Result* result : worst_first) {
    const bool shared = is_on_a_grid(*result) && result->group->health != Health::sound;
    const std::string names =
        shared ? join_some(std::exchange(broken[result->reason], {}), 3) : case_name(*result);
    if (names.empty()) continue;
    Bullet bullet{
        fmt::format("{} {} ({}): {}", name_of(result->status), names, origin(*result), result->reason)};
    if (!result->causes.empty()) {
      bullet.details = {"Likely causes: " + join(result->causes, "; then "), "Next: " + result->next_step};
    }
    section.bullets.push_back(bullet);
  }
  for (const auto& [reason, names] : skipped) {
    section.bullets.push_back({fmt::format("SKIP {}: {}", join_some(names, 4), reason)});
  }
  cap_bullets(section);
  return section;
}

Section comparisons(const Report& report, std::string title, bool of_baselines) {
  Section section{.title = std::move(title)};
  section.table.columns = {{"Case"}, {"Value", true}, {"Against"}, {"Its value", true}, {"Outcome"}};
  for (const Result& result : report.results) {
    std::vector<Comparison> all = of_baselines ? result.against_baselines : std::vector<Comparison>{};
    if (!of_baselines && result.against_variant) all = {*result.against_variant};
    for (const Comparison& comparison : all) {
      section.table.rows.push_back({case_name(result), format_figure(comparison.other * comparison.ratio),
                                    comparison.against, format_figure(comparison.other),
                                    describe(comparison)});
    }
  }
  cap_rows(section);
  return section;
}

Bullet describe_run(const Run& run) {
  Bullet bullet{fmt::format("{}: {}", run.source, run.command.empty() ? run.program : run.command)};
  if (run.cluster) {
    Strings traits;
    for (const auto& [name, value] : usual_traits(*run.cluster)) {
      if (has(Strings{"gpus", "gpu_model", "rails", "nccl", "driver", "mpi"}, name)) {
        traits.push_back(fmt::format("{} {}", name, value));
      }
    }
    bullet.details.push_back(join(traits, "; "));
  }
  if (!run.notes.empty()) bullet.details.push_back(join_some(run.notes, 3));
  Strings transports;
  if (run.transport.known()) transports.push_back("NCCL used " + run.transport.summary());
  for (const Measurement& measurement : run.measurements) {
    for (const std::string& note : measurement.notes) {
      add_once(bullet.details, fmt::format("{}: {}", measurement.test, note));
    }
    const Transport& used = measurement.groups[0].transport;
    if (used.known() && transports.size() < 3 && measurement.shape.ranks() > 1) {
      add_once(transports, "NCCL used " + used.summary());
    }
  }
  bullet.details.insert(bullet.details.end(), transports.begin(), transports.end());
  return bullet;
}

Section sources(const Report& report) {
  Section section{.title = "Inputs"};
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

void cap_bullets(Section& section) {
  if (section.bullets.size() <= max_bullets) return;
  section.remarks.push_back(
      fmt::format("And {} more; --format json has them all.", section.bullets.size() - max_bullets));
  section.bullets.resize(max_bullets);
}

void cap_rows(Section& section) {
  if (section.table.rows.size() <= max_rows) return;
  section.remarks.push_back(
      fmt::format("And {} more; --format json has them all.", section.table.rows.size() - max_rows));
  section.table.rows.resize(max_rows);
}

std::string format_ratio(double value) { return std::isfinite(value) ? fmt::format("{:.2f}x", value) : "-"; }

void TextTable::drop_empty_columns() {
  for (std::size_t index = columns.size(); index-- > 0;) {
    if (std::any_of(rows.begin(), rows.end(),
                    [&](const Strings& row) { return !row[index].empty() && row[index] != "-"; })) {
      continue;
    }
    const auto offset = static_cast<std::ptrdiff_t>(index);
    columns.erase(columns.begin() + offset);
    for (Strings& row : rows) row.erase(row.begin() + offset);
  }
}

Document compose(const Report& report) {
  Document document{summary(report), host_verdicts(report), findings(report), normal_section(report)};
  const auto add = [&](std::vector<Section> sections) {
    std::move(sections.begin(), sections.end(), std::back_inserter(document));
  };
  add(node_sections(report));
  add({matrix(report)});
  add(rdma_sections(report));
  add(training_sections(report));
  add({shortfalls(report), comparisons(report, "Variants", false),
       comparisons(report, "Against the baseline", true), sources(report)});
  std::erase_if(document, [](const Section& section) { return section.empty(); });
  return document;
}

}  // namespace shakedown
