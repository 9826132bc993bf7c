#include "analysis/import/results/own_bounds.h"

#include <cmath>

#include "lib/cluster/catalogue.h"

namespace shakedown {

namespace {

struct RiseRule {
  const char* counter;
  const char* test;
  double per_second;
  /// What is allowed however short the run.
  double least;
  const char* source;
};

constexpr std::array<RiseRule, 9> rise_rules{{
    {"pcie_replays", "pcie_replays_rise", 8.0 / 60, 80,
     "published: DCGM, 8 a minute, and 80 in its PCIe test"},
    {"pcie_errors", "pcie_errors_rise", 0, 0, ""},
    {"pcie_fatal_errors", "pcie_fatal_errors_rise", 0, 0, ""},
    {"nvlink_recoveries", "nvlink_errors", 0, 0, ""},
    {"nvlink_replays", "nvlink_replays_rise", 8.0 / 60, 8, "derived: DCGM's rate for PCIe replays"},
    {"nvlink_crc_errors", "nvlink_crc_errors_rise", 100, 100, "published: DCGM, 100 a second"},
    // NVLink 5 counts only what error correction could not mend, and DCGM fails any.
    {"nvlink_symbol_errors", "nvlink_symbol_errors_rise", 0, 0, ""},
    {"nvlink_effective_errors", "nvlink_effective_errors_rise", 0, 0, ""},
    {"ecc_corrected", "ecc_corrected_rise", 10, 1000,
     "derived: 10 a second reach Azure's limit of 20 million within a month"},
}};

const RiseRule* rule_for(const std::string& counter) {
  const auto* const found = std::ranges::find(rise_rules, counter, &RiseRule::counter);
  return found == rise_rules.end() ? nullptr : found;
}

constexpr const char* from_the_card = "measured: what the card reports of itself";

/// `best` is the most that any GPU of the host has.
OwnBound bound_of_nvlinks(const Group& group, const Host& host, double best) {
  const double present = group.figures.number("own_bound");
  if (group.figures.number("switched") > 0)
    return {std::fmax(present, best), tr("the links that it has"), from_the_card};
  // Without a switch, links may be unused by design: a card needs a bridge, and may not use all of them then.
  if (group.points[0].value == 0) return {};
  if (group.points[0].value < best) return {best, tr("another GPU of the host"), from_the_card};
  if (!host.gpus.empty() && find_gpu_model(host.gpus[0]) != nullptr) return {};
  return {present, tr("the links that it has"), from_the_card,
          tr("all the host's GPUs are alike in this. If it is the design, give a profile a limit for {}",
             "nvlink_active")};
}

Group* add_port_group(std::map<Test, Measurement>& by_test, const Test& test, const Host& host,
                      const Port& port, double value) {
  Measurement& measurement = by_test[test];
  measurement.test = test;
  return &measurement.groups.emplace_back(
      Group{.hosts = {host.name}, .endpoints = {port.name()}, .points = {{.value = value}}});
}

void add_port_health(std::map<Test, Measurement>& by_test, const Host& host, const Port& port,
                     const PortTraffic& rises) {
  if (!port.members.empty()) {
    add_port_group(by_test, "bond_members_down", host, port, static_cast<double>(port.members_down.size()))
        ->note = port.members_down.empty()
                     ? ""
                     : tr("these members of its bond are down: {}", join(port.members_down));
  }
  for (const char* name : {"link_errors", "link_flaps"}) {
    if (const auto rise = rises.find(name); rise != rises.end())
      add_port_group(by_test, name, host, port, static_cast<double>(rise->second));
  }
  if (rises.contains("counters_full")) {
    add_port_group(by_test, "link_errors", host, port, 0)->doubt =
        tr("an error counter stands at its maximum, and can show no more. Reset it with perfquery -R, and "
           "repeat the run");
  }
}

}  // namespace

OwnBound cards_own_bound(double value) { return {value, tr("the card's own figure"), from_the_card}; }

void set_own_bounds(const Test& test, const Host& host, const std::vector<Group*>& groups) {
  double best = 0;
  for (const Group* group : groups)
    if (!group->points.empty()) best = std::fmax(best, group->points[0].value);
  CompactShared<OwnBound> shared;
  for (Group* group : groups) {
    const double own = group->figures.number("own_bound");
    if (group->points.empty() || std::isnan(own)) continue;
    OwnBound bound = test == "nvlink_active" ? bound_of_nvlinks(*group, host, best) : cards_own_bound(own);
    if (test == "pcie_width" && 2 * group->points[0].value == own && best < own) {
      bound.doubt = tr(
          "all the host's GPUs are alike in this. If it is the design, give a profile a limit for {}", test);
    }
    // GPUs with the same bound share one.
    if (bound.value != shared->value || bound.basis != shared->basis || bound.doubt != shared->doubt)
      shared = bound;
    group->bound = shared;
  }
}

const Test* rise_test_of(const std::string& counter) {
  const RiseRule* rule = rule_for(counter);
  return rule == nullptr ? nullptr : find_test(rule->test);
}

void take_rise(Group& group, const std::string& counter, const Sample& first, const Sample& last) {
  const RiseRule& rule = *rule_for(counter);
  const double seconds = std::fmax(last.unix_time - first.unix_time, 0);
  // A counter that fell was reset in between, and has all that came since.
  const double rise = last.value < first.value ? last.value : last.value - first.value;
  group.points = {{.value = rise}};
  if (rise > 0)
    group.note = tr("{} went from {:.0f} to {:.0f} during the run", counter, first.value, last.value);
  if (rule.per_second > 0) {
    group.bound = OwnBound{std::fmax(rule.least, std::floor(rule.per_second * seconds)),
                           tr("what {} allow", format_duration(seconds)), rule.source};
  }
}

std::vector<Measurement> link_health_of(const Run& run, const Cluster& cluster) {
  if (run.rehearsal) return {};
  TrafficTotals totals;
  add_traffic(totals, run);
  std::map<Test, Measurement> by_test;
  for (std::size_t index = 0; index < cluster.hosts.size(); ++index) {
    const Host& host = cluster.hosts[index];
    Strings rails;
    for (const Rail& rail : run.rails)
      if (!rail.side) rails.push_back(rail.ports[index]);
    for (const Port& port : host.ports) {
      const auto rises = totals.find({host.name, port.name()});
      // NCCL chooses its own ports, so there any counts that carried the test's data.
      const bool used = run.rails.empty() ? rises != totals.end() && rises->second["sent_bytes"] > 64 * mib
                                          : has(rails, port.name());
      if (used) add_port_health(by_test, host, port, rises == totals.end() ? PortTraffic{} : rises->second);
    }
  }
  std::vector<Measurement> measurements;
  for (auto& [test, measurement] : by_test) {
    if (run.tool == Tool::node_check) measurement.item = test->item;
    measurements.push_back(std::move(measurement));
  }
  return measurements;
}

}  // namespace shakedown
