#include "analysis/report/sections.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

constexpr std::size_t nodes_listed_whole = 16;

Bullet describe_node(const NodeVerdict& node) {
  std::map<Status, Strings, std::greater<>> by_status;
  Bullet bullet;
  for (std::size_t index = 0; index < node.items.size(); ++index) {
    const ItemVerdict& item = node.items[index];
    by_status[item.status].push_back(node_items()[index]);
    for (const Shortfall& shortfall : item.shortfalls) {
      const std::size_t places = shortfall.endpoints.size();
      bullet.details.push_back(fmt::format(
          "{} {}: {}{}", name_of(shortfall.status), node_items()[index], shortfall.text,
          places > 1 ? fmt::format(" (the worst of {})", join_some(shortfall.endpoints, 8)) : ""));
    }
  }
  Strings rest;
  for (const auto& [status, items] : by_status) {
    if (status != Status::pass) rest.push_back(name_of(status) + " " + join(items));
  }
  bullet.text = fmt::format("{}: Suite: {}/{} PASS{}", node.host, node.passed(), node.items.size(),
                            rest.empty() ? "" : " (" + join(rest, "; ") + ")");
  return bullet;
}

Section suite_section(const Report& report) {
  Section section{.title = "Nodes"};
  if (report.nodes.size() <= nodes_listed_whole) {
    for (const NodeVerdict& node : report.nodes) section.bullets.push_back(describe_node(node));
    return section;
  }
  // The first few that failed are shown each by itself, and of the rest those with the same statuses as one.
  std::map<std::vector<Status>, std::pair<const NodeVerdict*, Strings>, std::greater<>> alike;
  for (const NodeVerdict& node : report.nodes) {
    if (node.worst() > Status::skip && section.bullets.size() < nodes_listed_whole) {
      section.bullets.push_back(describe_node(node));
      continue;
    }
    std::vector<Status> statuses{node.worst()};
    for (const ItemVerdict& item : node.items) statuses.push_back(item.status);
    alike.try_emplace(statuses, &node, Strings{}).first->second.second.push_back(node.host);
  }
  for (const auto& [statuses, nodes] : alike) {
    NodeVerdict first = *nodes.first;
    if (nodes.second.size() > 1) {
      first.host = fmt::format("{} and {} more", first.host, nodes.second.size() - 1);
    }
    Bullet& bullet = section.bullets.emplace_back(describe_node(first));
    if (nodes.second.size() > 1 && statuses[0] > Status::skip) {
      bullet.details.push_back("Hosts: " + join_some(nodes.second, 24));
    }
  }
  section.remarks = {"Nodes with the same statuses are shown as one, with the first one's figures."};
  cap_bullets(section);
  return section;
}

std::string conditions_of(const Group& group) {
  if (!group.figures.contains("shape")) return "";
  const double clock_mhz = figure_of(group.figures, "sm_clock_mhz");
  const double power_w = figure_of(group.figures, "power_w");
  return to_text(group.figures.at("shape")).substr(1, to_text(group.figures.at("shape")).size() - 2) +
         (clock_mhz > 0 ? fmt::format(", {:.0f} MHz", clock_mhz) : "") +
         (power_w > 0 ? fmt::format(", {:.0f} W", power_w) : "");
}

Section figure_section(const Report& report) {
  Section section{.title = "Node figures"};
  section.table.columns = {{"Item"},        {"Test"},     {"Worst", true}, {"Median", true}, {"Unit"},
                           {"Limit", true}, {"Worst at"}, {"Conditions"},  {"Status"}};
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    const TestKind& kind = kind_of(measurement.test);
    // The counts of faults are many, and say nothing while they are zero.
    if (kind.family != Family::node ||
        (kind.sense == Sense::none && result.status == Status::pass && result.run->program != "dcgmi")) {
      continue;
    }
    std::vector<double> values;
    for (const GroupVerdict& verdict : result.groups) {
      if (std::isfinite(verdict.value)) values.push_back(verdict.value);
    }
    if (values.empty() && measurement.label.empty() && !kind.optional) continue;
    const auto shown = [&](double value) {
      return kind.unit.empty() && std::isfinite(value) ? fmt::format("{:g}", value) : format_figure(value);
    };
    Strings place = report.nodes.size() > 1 ? result.group->hosts : Strings{};
    place.insert(place.end(), result.group->endpoints.begin(), result.group->endpoints.end());
    section.table.rows.push_back({measurement.item, result.subject(), shown(result.value),
                                  values.size() > 1 ? shown(median(values)) : "", kind.unit,
                                  shown(result.threshold), join(place, " "), conditions_of(*result.group),
                                  name_of(result.status)});
  }
  section.table.drop_empty_columns();
  cap_rows(section);
  return section;
}

}  // namespace

std::vector<Section> node_sections(const Report& report) {
  return {suite_section(report), figure_section(report)};
}

}  // namespace shakedown
