#include "analysis/report/sections.h"

namespace shakedown {
namespace {

/// A result shows one limit only, so one that fails by another may have missed this one too.
Messages outcome_of_clause(const Report& report, const Limit& limit, const Test& test) {
  const auto gravity = [&](const Result* result) {
    return std::pair(result->status, test.less_is_better() ? result->value : -result->value);
  };
  const Result* worst = nullptr;
  bool hidden = false;
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    if (!result.gated || measurement.test != test ||
        (!limit.selector.variant.empty() && !measurement.stands_for(limit.selector.variant)) ||
        !limit.selector.matches(test, measurement.shape, result.run->program()))
      continue;
    const bool decided = result.applied == &limit;
    hidden = hidden || (!decided && result.status > Status::evidence);
    if (decided && (worst == nullptr || gravity(&result) > gravity(worst))) worst = &result;
  }
  if (hidden && (worst == nullptr || worst->status <= Status::evidence)) return {"", tr("see the faults")};
  if (worst == nullptr) return {"", tr("not judged")};
  return {format_quoted(worst->value, test, &limit), name_of(worst->status)};
}

Messages row_of_versions(const Report& report, const Hardware& hardware) {
  std::optional<Status> worst;
  for (const Result& result : report.results) {
    const Test& test = result.measurement->test;
    if (test.is(Role::gpu_identity) || (test.is(Role::rail_rate) && !hardware.firmware.empty()))
      worst = worse_of(worst.value_or(result.status), result.status);
  }
  Strings versions;
  for (const Strings* some : {&hardware.drivers, &hardware.vbios, &hardware.firmware})
    versions.insert(versions.end(), some->begin(), some->end());
  return {hardware.clause, tr("driver and firmware"), join(versions), "",
          worst ? name_of(*worst) : tr("not judged")};
}

}  // namespace

Section contract_section(const Report& report) {
  Section section{.title = tr("The contract, clause by clause")};
  if (!report.profile) return section;
  section.table = table_of({tr("Clause"), tr("Case")}, {tr("Limit"), tr("Worst")}, {tr("Status")});
  for (const Limit& limit : report.profile->limits) {
    for (const Test& test : limit.clause.empty() ? Tests{} : limit.selector.tests) {
      Message bound = limit.kind == Limit::Kind::share_of_ceiling
                          ? tr("{:.4g}% of the ceiling{}", 100 * limit.value, "")
                          : format_quoted(limit.value, test, &limit);
      if (limit.tolerance > 0) bound += tr(", within {:g}%", 100 * limit.tolerance);
      if (limit.runs > 1) bound = tr("{}, as the mean of {} runs", bound, limit.runs);
      const Messages outcome = outcome_of_clause(report, limit, test);
      section.table.rows.push_back({limit.clause, limit.describe(test), bound, outcome[0], outcome[1]});
    }
  }
  const Profile& profile = *report.profile;
  if (!profile.hardware.clause.empty())
    section.table.rows.push_back(row_of_versions(report, profile.hardware));
  if (profile.hosts_passing >= 0) {
    section.table.rows.push_back(
        {profile.hosts_passing_clause, tr("hosts that pass"), format_percent(profile.hosts_passing),
         format_percent(report.share_passing()), report.enough_hosts_pass() ? tr("met") : tr("not met")});
  }
  if (!section.table.rows.empty() && !report.missing.empty())
    section.remarks = {tr("A status covers only what was measured, and something is missing.")};
  return section;
}

}  // namespace shakedown
