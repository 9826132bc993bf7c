#include <cmath>

#include "analysis/report/sections.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

bool is_worse(const GroupRef& a, const GroupRef& b) {
  const auto gravity = [](const GroupRef& ref) {
    const double value = ref.verdict().value;
    return std::tuple(std::max(ref.verdict().status, Status::evidence), std::isnan(value),
                      std::isnan(value)                         ? 0
                      : ref.measurement().test.less_is_better() ? value
                                                                : -value);
  };
  return gravity(a) > gravity(b);
}

std::string part_at(const GroupRef& ref, std::size_t end) {
  const Group& group = ref.group();
  if (group.hosts.size() == 1)
    return group.endpoints.empty() ? ref.measurement().device : join(group.endpoints);
  return end < group.endpoints.size() ? group.endpoints[end] : ref.measurement().device;
}

const std::string& name_of_part(const PartFigure& figure) { return *figure.part; }

void add_figure(std::vector<PartFigure>& parts, const CompactShared<std::string>& part, const GroupRef& ref,
                bool with_a_faulty_partner) {
  const PartFigure figure{part, ref, unknown, with_a_faulty_partner};
  auto known = std::ranges::find(parts, *part, name_of_part);
  if (known == parts.end()) known = parts.insert(known, figure);
  if (known->with_a_faulty_partner && !with_a_faulty_partner) *known = figure;
  if (known->with_a_faulty_partner == with_a_faulty_partner && is_worse(ref, known->worst))
    known->worst = ref;
  const double value = ref.verdict().value;
  known->best =
      ref.measurement().test.less_is_better() ? std::fmin(known->best, value) : std::fmax(known->best, value);
}

CaseFigures start_case(const Report& report, const Result& result, Limit::Path path) {
  const Measurement& measurement = *result.measurement;
  CaseFigures figures{.key = measurement.key_on_any_rail(), .is_main = is_main_variant(report, result)};
  figures.name = name_with_variant(figures.key);
  if (path != Limit::Path::any) {
    figures.name = path == Limit::Path::leaf ? tr("{} under a leaf", figures.name)
                                             : tr("{} across the spine", figures.name);
  }
  if (!measurement.item.empty() && measurement.test.has_peers())
    figures.name = tr("{} in node_check", figures.name);
  figures.parts.resize(report.host_index.count());
  return figures;
}

void finish_case(CaseFigures& figures) {
  std::vector<double> values;
  for (std::vector<PartFigure>& parts : figures.parts) {
    std::ranges::sort(parts, natural_less, name_of_part);
    for (const PartFigure& part : parts)
      if (const double value = part.worst.verdict().value; std::isfinite(value)) values.push_back(value);
  }
  figures.median = median(values);
}

}  // namespace

const PartFigure* CaseFigures::worst_of(HostId host) const {
  const auto worst = std::ranges::min_element(parts[host], is_worse, &PartFigure::worst);
  return worst == parts[host].end() ? nullptr : &*worst;
}

bool is_spoilt_for(const Report& report, const Group& group, const std::string& host) {
  const Fault* fault = report.fault_of(group);
  return fault != nullptr && !std::ranges::binary_search(fault->hosts, host, natural_less);
}

FleetFigures figures_by_host(const Report& report) {
  const auto is_faulty = [&](const std::string& host) {
    return std::ranges::binary_search(report.exclude, host);
  };
  FleetFigures all;
  // A large fleet has a few names, and half a million figures.
  std::map<std::string, CompactShared<std::string>> names;
  std::map<std::tuple<CaseKey, std::string, Limit::Path>, std::size_t> places;
  for (const GroupRef& ref : report.group_refs()) {
    const Measurement& measurement = ref.measurement();
    const Strings& hosts = ref.group().hosts;
    if (measurement.diagnostic || hosts.empty() || ref.verdict().status == Status::skip) continue;
    const Limit* limit = ref.verdict().limit;
    const Limit::Path path = limit != nullptr ? limit->path : Limit::Path::any;
    const auto [place, added] =
        places.try_emplace({measurement.key_on_any_rail(), measurement.item, path}, all.size());
    if (added) all.push_back(start_case(report, *ref.result, path));
    CaseFigures& figures = all[place->second];
    if (limit != nullptr && (figures.limit == nullptr || figures.limit->clause.empty()))
      figures.limit = limit;
    // A faulty host slows its partners too, even where they still meet the limit.
    const bool has_a_faulty_host = ref.good() && std::ranges::any_of(hosts, is_faulty);
    for (std::size_t end = 0; end < hosts.size(); ++end) {
      if (is_spoilt_for(report, ref.group(), hosts[end])) continue;
      const std::string part = part_at(ref, end);
      add_figure(figures.parts[report.host_index.id_of(hosts[end])],
                 names.try_emplace(part, part).first->second, ref,
                 has_a_faulty_host && !is_faulty(hosts[end]));
    }
  }
  std::ranges::for_each(all, finish_case);
  return all;
}

}  // namespace shakedown
