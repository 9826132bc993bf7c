#include "analysis/report/sections.h"
#include "lib/core/host_list.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

constexpr std::size_t nodes_listed_whole = 16;

Bullet describe_node(const Report& report, const NodeVerdict& node, const Message& name) {
  std::map<Status, Messages, std::greater<>> by_status;
  Bullet bullet;
  for (std::size_t index = 0; index < node.items.size(); ++index) {
    const ItemVerdict& item = node.items[index];
    const Message item_name = Message::stored(report.items[index]);
    by_status[item.status].push_back(item_name);
    for (const Shortfall& shortfall : item.shortfalls) {
      const std::size_t places = shortfall.endpoints.size();
      bullet.details.push_back(
          tr("{} {}: {}{}", name_of(shortfall.status), item_name, shortfall.text,
             places > 1 ? tr(" (the worst of {})", join_some(shortfall.endpoints, 8)) : ""));
    }
  }
  Messages rest;
  for (const auto& [status, items] : by_status) {
    if (status != Status::pass) rest.push_back(name_of(status) + " " + join(items));
  }
  bullet.text = tr("{}: Suite: {}/{} PASS{}", name, node.passed(), node.items.size(),
                   rest.empty() ? "" : tr(" ({})", join(rest, tr("; "))));
  return bullet;
}

/// Nodes that fall short in the same tests are one entry, unless they are few and the report is in full.
Section suite_section(const Report& report, Detail detail) {
  const bool each_alone = detail == Detail::full && report.nodes.size() <= nodes_listed_whole;
  constexpr std::size_t most_details = 8;
  using Shortfalls = std::vector<std::pair<Status, const Result*>>;
  std::map<Shortfalls, const NodeVerdict*> firsts;
  std::map<std::pair<int, const NodeVerdict*>, Strings> alike;
  for (const NodeVerdict& node : report.nodes) {
    Shortfalls shortfalls;
    for (const ItemVerdict& item : node.items) {
      shortfalls.emplace_back(item.status, nullptr);
      for (const Shortfall& one : item.shortfalls) shortfalls.emplace_back(one.status, one.result);
    }
    const NodeVerdict* first = firsts.try_emplace(shortfalls, &node).first->second;
    alike[{each_alone ? 0 : -static_cast<int>(node.worst()), each_alone ? &node : first}].push_back(
        node.host);
  }
  Section section{.title = tr("Nodes")};
  for (const auto& [key, hosts] : alike) {
    Bullet& bullet = section.bullets.emplace_back(describe_node(report, *key.second, short_host_list(hosts)));
    if (detail != Detail::full && bullet.details.size() > most_details + 1) {
      bullet.details[most_details] =
          tr("And {} more; --full lists them.", bullet.details.size() - most_details);
      bullet.details.resize(most_details + 1);
    }
    if (hosts.size() > 1 && key.second->worst() > Status::skip)
      bullet.details.push_back(tr("These figures are of {}.", hosts[0]));
  }
  cap_bullets(section);
  return section;
}

std::string conditions_of(const Group& group) {
  if (group.figures.text("shape").empty()) return "";
  const double clock_mhz = group.figures.number("sm_clock_mhz");
  const double power_w = group.figures.number("power_w");
  return group.figures.text("shape") + (clock_mhz > 0 ? fmt::format(", {:.0f} MHz", clock_mhz) : "") +
         (power_w > 0 ? fmt::format(", {:.0f} W", power_w) : "");
}

/// Of node_check's many figures, those that were judged and are no count, and all that stand in the way.
bool is_worth_a_glance(const Report& report, const Result& result) {
  if (result.run->tool == Tool::readings)
    return result.status > Status::evidence || result.measurement->test.is_a_speed();
  if (result.run->tool != Tool::node_check || !result.measurement->test->program.empty()) return true;
  if (result.status > Status::evidence) return result.status > Status::skip || !result.dispensable;
  return !result.unit().empty() && (std::isfinite(result.threshold) || !report.speed_judged);
}

bool has_a_row(const Report& report, const Result& result, Detail detail) {
  const Metric& kind = *result.measurement->test;
  // The counts of faults are many, and say nothing while they are zero.
  if (kind.sense == BetterDirection::none && result.status == Status::pass && result.run->tool != Tool::dcgmi)
    return false;
  return kind.scope == Scope::node && (detail == Detail::full || is_worth_a_glance(report, result));
}

/// Each stage of an acceptance reads some figures anew.
std::set<Message> subjects_of_several_runs(const Report& report, Detail detail) {
  std::map<Message, const Run*> first_runs;
  std::set<Message> repeated;
  for (const Result& result : report.results) {
    if (has_a_row(report, result, detail) &&
        first_runs.try_emplace(result.subject(), result.run).first->second != result.run)
      repeated.insert(result.subject());
  }
  return repeated;
}

/// The name of its file tells a `repeated` figure from the others.
std::string conditions_cell(const Result& result, Detail detail, const std::set<Message>& repeated) {
  std::string text =
      detail == Detail::full || result.run->tool != Tool::node_check ? conditions_of(*result.group) : "";
  if (result.run->cluster && repeated.contains(result.subject()))
    text += (text.empty() ? "" : ", ") + Path(result.run->source).filename().string();
  return text;
}

Section figure_section(const Report& report, Detail detail) {
  Section section{.title = tr("Node figures")};
  section.table.columns = {{tr("Item")},         {tr("Test")},       {tr("Worst"), true},
                           {tr("Median"), true}, {tr("Unit")},       {tr("Limit"), true},
                           {tr("Worst at")},     {tr("Conditions")}, {tr("Status")}};
  section.table.keys = 2;
  const std::set<Message> repeated = subjects_of_several_runs(report, detail);
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    const Metric& kind = *measurement.test;
    if (!has_a_row(report, result, detail)) continue;
    std::vector<double> values;
    for (const GroupVerdict& verdict : result.groups) {
      if (std::isfinite(verdict.value)) values.push_back(verdict.value);
    }
    if (values.empty() && measurement.label.empty() && !kind.optional) continue;
    const auto shown = [&](double value) {
      return kind.unit.empty() && std::isfinite(value) ? fmt::format("{:g}", value) : format_figure(value);
    };
    Strings place =
        report.hosts.size() > 1 || result.run->tool == Tool::own_checks ? *result.group->hosts : Strings{};
    place.insert(place.end(), result.group->endpoints.begin(), result.group->endpoints.end());
    section.table.rows.push_back({detail == Detail::full ? Message::stored(measurement.item) : "",
                                  result.subject(), shown(result.value),
                                  values.size() > 1 ? shown(median(values)) : "", kind.unit,
                                  shown(result.threshold), join(stored(place), std::string(" ")),
                                  conditions_cell(result, detail, repeated), name_of(result.status)});
  }
  return section;
}

}  // namespace

std::vector<Section> node_sections(const Report& report, Detail detail) {
  return {suite_section(report, detail), figure_section(report, detail)};
}

}  // namespace shakedown
