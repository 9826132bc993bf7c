#include "analysis/import/results/check_cases.h"

#include "analysis/import/known_errors.h"
#include "analysis/import/readers.h"
#include "analysis/import/results/own_bounds.h"
#include "analysis/import/results/part_readings.h"
#include "lib/core/error.h"
#include "lib/plan/rails.h"

namespace shakedown {

namespace {

/// The sum of the counts, or else the worst of the figures.
void take_readings(Group& group, const Test& test, const std::vector<const Sample*>& samples) {
  const bool count = test->sense == BetterDirection::none;
  const auto merit = [&](const Sample* sample) { return (test.less_is_better() ? -1 : 1) * sample->value; };
  const Sample& worst = **std::ranges::min_element(samples, {}, merit);
  Point point{.value = count ? 0 : worst.value, .noise = worst.spread};
  std::uint64_t wrong = 0;
  for (const Sample* sample : samples) {
    if (count) point.value += sample->value;
    wrong += sample->wrong;
    if (!std::isfinite(sample->value) || sample->value < 0) {
      group.worsen(Health::unreliable, tr("the reading is not valid"));
    }
    if (sample->peer >= 0 && !count) {
      group.figures.json.edit()["pairs"].push_back({sample->device, sample->peer, sample->value});
    }
  }
  if (worst.peer >= 0) {
    group.gpus = {worst.device, worst.peer};
    group.endpoints = {stored_text("GPU {} to GPU {}", worst.device, worst.peer)};
  }
  if (wrong > 0) {
    group.worsen(Health::failed,
                 group.note.empty() ? wrong_values(wrong) : tr("{}: {}", wrong_values(wrong), group.note),
                 FailureKind::wrong_data);
  }
  group.points = {point};
}

/// What only the check could tell, from the words of the driver.
void take_own_judgement(Group& group) {
  if (const std::string remedy = group.figures.text("remedy"); !remedy.empty())
    group.remedy = enum_named<Action>("action", remedy, action_names);
  // Only these words tell the failed remapping of a row from one that waits for a reset.
  static const Message failed_remap = stored_text("remapping a row of memory has failed");
  if (group.note == failed_remap) group.remedy = Action::repair;
  if (const std::string doubt = group.figures.text("doubt"); !doubt.empty())
    group.doubt = Message::stored(doubt);
}

/// Files that lack NVLink 5's own series hold its counters under the names of the older ones.
std::string counter_behind(const std::string& series, const Case& planned, const RankReadings& readings) {
  if (readings.of("nvlink_error_rate").empty() || has(planned.series, "nvlink_symbol_errors")) return series;
  return series == "nvlink_replays"      ? "nvlink_symbol_errors"
         : series == "nvlink_crc_errors" ? "nvlink_effective_errors"
                                         : series;
}

/// A check whose misses call only for a retest depends on something that hosts share, such as storage. When
/// that keeps it waiting, no host is at fault.
bool only_waited(const Case& planned, const Outcome& outcome, const Tests& declared) {
  const Test* first = planned.series.empty() ? nullptr : find_test(planned.series[0], declared);
  return first != nullptr && (*first)->remedy == Action::retest && outcome.health == Health::failed &&
         std::ranges::all_of(outcome.trial->mishaps, [](const RankFailure& mishap) {
           return has(std::array{EventKind::timed_out, EventKind::frozen, EventKind::cancelled}, mishap.kind);
         });
}

void explain_absence(Group& group, const Outcome& outcome, bool unsupported) {
  if (outcome.health != Health::sound) {
    group.worsen(Health::not_run, tr("it did not get this far"));
  } else if (unsupported) {
    group.worsen(Health::not_run, tr("this GPU, driver or user cannot measure it"));
  } else if (group.health == Health::sound) {
    group.worsen(Health::unreliable, tr("there is no reading"));
  }
}

/// The stress's time series, with the seconds since its first point.
Json series_over_time(const RankReadings& readings, const Case& planned) {
  Json all = Json::object();
  const std::vector<const Sample*>& ticks = readings.of("tflops");
  const auto pack = [&](const std::string& name, const std::vector<const Sample*>& samples, auto figure) {
    std::vector<float> values;
    for (const Sample* tick : samples)
      values.push_back(static_cast<float>(std::round(10 * figure(*tick)) / 10));
    if (!values.empty()) all[name] = Figures::packed(values);
  };
  pack("time_s", ticks, [&](const Sample& tick) { return tick.unix_time - ticks[0]->unix_time; });
  for (const std::string& series : planned.series) {
    if (find_test(series) == nullptr)
      pack(series, readings.of(series), [](const Sample& tick) { return tick.value; });
  }
  return all;
}

using Extremes = std::pair<const Group*, const Group*>;

/// Those with the least and the greatest figure; nulls unless two GPUs have one.
Extremes extremes_of(std::vector<const Group*> groups) {
  std::erase_if(groups, [](const Group* group) {
    return group->health != Health::sound || group->points.empty() || group->endpoints.empty();
  });
  if (groups.size() < 2) return {};
  const auto [least, most] =
      std::ranges::minmax_element(groups, {}, [](const Group* group) { return group->points[0].value; });
  return {*least, *most};
}

Message from_to(const Test& test, const Extremes& ends) {
  return tr("{} runs from {} on {} to {} on {}", test, format_figure(ends.first->points[0].value),
            ends.first->endpoints[0], format_figure(ends.second->points[0].value), ends.second->endpoints[0]);
}

Messages unlike_traits(const std::vector<const Group*>& identities) {
  Messages unlike;
  for (const char* trait : {"model", "pci_id", "vbios"}) {
    const auto of = [&](const Group* group) { return group->figures.text(trait); };
    const auto other =
        std::ranges::find_if(identities, [&](const Group* group) { return of(group) != of(identities[0]); });
    if (other == identities.end()) continue;
    unlike.push_back(tr("{} is {} on {} and {} on {}", trait, of(identities[0]),
                        join(identities[0]->endpoints), of(*other), join((*other)->endpoints)));
  }
  return unlike;
}

}  // namespace

CheckImporter::CheckImporter(const Manifest& manifest, const Tests& declared, HostRange hosts)
    : manifest_(manifest), cluster_(manifest.cluster), declared_(declared), hosts_(hosts) {
  for (const Rail& rail : manifest.plan.rails) best_rates_gbit_s_.push_back(best_rate_gbit_s(rail, cluster_));
}

Group& CheckImporter::add_group(const Test& test, Group group) {
  auto found = by_test_.find(test);
  if (found == by_test_.end())
    found = by_test_.emplace(test, Measurement{.test = test, .item = test->item}).first;
  return found->second.groups.emplace_back(std::move(group));
}

const Group& CheckImporter::blank_for(int rank) {
  const auto [entry, added] = blanks_.try_emplace(rank);
  if (added) entry->second = group_of({0, {rank}}, cluster_, rank);
  return entry->second;
}

void CheckImporter::add_figure(const Test& test, const Host& host, double value, const Message& note) {
  add_group(test, {.hosts = blank_for(host.ranks.at(0)).hosts, .points = {{.value = value}}, .note = note});
}

bool CheckImporter::add(const Case& planned, const std::vector<Outcome>& outcomes) {
  if (planned.skip_reason.empty()) add_once(items_, planned.item);
  for (const Outcome& outcome : outcomes) {
    for (const int rank : outcome.ranks) {
      if (outcome.trial != nullptr && outcome.trial->notes.contains(rank))
        gather_xids(RankReadings(outcome.trial, planned, rank), rank, planned.item);
    }
  }
  if (!planned.readings || Test(planned.test).is(Scope::rdma)) return false;
  const Test* item = find_test(planned.item, declared_);
  if (item == nullptr || (*item)->item != planned.item) {
    throw Error("it holds the item '{}', which this release does not know", planned.item);
  }

  for (const Outcome& outcome : outcomes) {
    if (only_waited(planned, outcome, declared_)) {
      add_group(*item, group_of({outcome.round, outcome.ranks, nullptr, Health::unreliable, outcome.reason},
                                cluster_))
          .gpus = {};
    } else if (outcome.health != Health::sound) {
      add_group(*item, group_of(outcome, cluster_)).gpus = {};
    }
    for (const int rank : outcome.ranks) add_rank(planned, outcome, rank);
  }
  for (const std::string& series : planned.skip_reason.empty() ? planned.series : Strings{}) {
    const Test* test = find_test(series, declared_);
    if (test != nullptr && !(*test)->program.empty() && (*test)->remedy == Action::retest &&
        by_test_.contains(*test)) {
      by_test_[*test].groups_at_once =
          static_cast<int>(manifest_.plan.tilings[planned.tiling].rounds.at(0).size());
    }
  }
  return true;
}

void CheckImporter::gather_xids(const RankReadings& readings, int rank, const std::string& item) {
  const auto note = [&](int of, const Json& xids) {
    Messages& seen = xids_[of];
    for (const Json& xid : xids) seen.push_back(tr("Xid {} during {}", to_text(xid), item));
  };
  if (const Json& xids = readings.data("xids"); xids.is_array()) note(rank, xids);
  for (const Json& other : readings.data("xids_of_others")) {
    for (const int neighbour : cluster_.host_of(rank).ranks) {
      if (other.at(0) == cluster_.ranks[static_cast<std::size_t>(neighbour)].gpu) {
        note(neighbour, other.at(1));
      }
    }
  }
}

void CheckImporter::add_rank(const Case& planned, const Outcome& outcome, int rank) {
  const RankReadings readings(outcome.trial, planned, rank);
  // What it recorded before a failure stands by itself, and the failure is in the item's own measurement.
  Group blank = blank_for(rank);
  blank.round = static_cast<std::uint32_t>(outcome.round);
  if (readings.notes().skipped.contains(planned.test)) {
    return readings.apply_notes(planned.test,
                                add_group(*find_test(planned.item, declared_),
                                          planned.gpus_per_node > 1 ? blank : Group{.hosts = blank.hosts}));
  }
  add_dcgm(readings, cluster_.host_of(rank));
  add_stray_notes(planned, readings, blank);

  const Json& unsupported = readings.data("unsupported");
  for (const std::string& series : planned.series) {
    const Test* test = find_test(series, declared_);
    if (test == nullptr || !test->is(Scope::node)) continue;
    if (test->is(Role::of_the_host) && rank != outcome.ranks.front()) continue;
    const Json& data = readings.data(series);
    const PartReadings parts = stored_parts(data);
    if (!readings.of(series).empty()) keep_counter(*test, planned, readings, rank, parts);
    if (!parts.empty()) {
      add_parts(*test, rank, parts);
      continue;
    }
    const bool has_timeline = test->is(Role::sustained_rate) && !readings.of("tflops").empty();
    if (readings.of(series).empty() && outcome.health != Health::sound && !has_timeline) continue;
    Group& group = add_group(*test, test->is(Role::of_the_host) ? Group{.hosts = blank.hosts} : blank);
    readings.apply_notes(series, group);
    group.figures.json.edit() = has_timeline ? series_over_time(readings, planned) : data;
    take_own_judgement(group);
    if (!readings.of(series).empty()) {
      take_readings(group, *test, readings.of(series));
    } else {
      explain_absence(group, outcome, has(unsupported, series));
    }
  }
}

void CheckImporter::keep_counter(const Test& test, const Case& planned, const RankReadings& readings,
                                 int rank, const PartReadings& parts) {
  const std::string& series = test.name();
  if (rise_test_of(series) == nullptr) return;
  if (test.is(Role::of_the_host)) {
    part_counters_[{series, rank}].push_back(parts);
  } else {
    counters_[{counter_behind(series, planned, readings), rank}].push_back(*readings.of(series).back());
  }
}

void CheckImporter::add_parts(const Test& test, int rank, PartReadings parts) {
  const Group blank{.hosts = blank_for(rank).hosts};
  const std::string clean = remove_clean_parts(parts);
  for (const PartReading& part : parts) take_part_reading(add_group(test, blank), part);
  if (clean.empty() && !parts.empty()) return;
  Group& rest = add_group(test, blank);
  rest.points = {{.value = 0}};
  rest.figures.json.edit()["clean"] = clean;
}

/// A fault, a skip or a wrong value that a declared check gave under no metric's name is the item's own.
void CheckImporter::add_stray_notes(const Case& planned, const RankReadings& readings, const Group& blank) {
  const Test& item = *find_test(planned.item, declared_);
  if (item->program.empty()) return;
  for (const Notes::Texts* noted : {&readings.notes().faults, &readings.notes().skipped}) {
    for (const auto& [key, text] : *noted) {
      if (has(planned.series, key) && find_test(key, declared_) != nullptr) continue;
      readings.apply_notes(key, add_group(item, blank));
    }
  }
  for (const std::string& series : planned.series) {
    std::uint64_t wrong = 0;
    for (const Sample* sample : readings.of(series)) wrong += sample->wrong;
    if (wrong == 0 || find_test(series, declared_) != nullptr) continue;
    add_group(item, blank).worsen(Health::failed, wrong_values(wrong), FailureKind::wrong_data);
  }
}

void CheckImporter::add_dcgm(const RankReadings& readings, const Host& host) {
  if (const Json& results = readings.data("dcgm_results"); results.is_array()) {
    add_dcgm_results(dcgm_, results.get<std::vector<DcgmResult>>(), {host.name}, host.gpus.size());
  }
  if (const Json& error = readings.data("dcgm_error"); error.is_string()) {
    add_group("dcgm", {.hosts = {host.name}}).worsen(Health::unreliable, Message::stored(error));
  }
}

void CheckImporter::add_xids() {
  for (int rank = 0; rank < std::ssize(cluster_.ranks); ++rank) {
    const auto seen = xids_.find(rank);
    if (cluster_.gpu_of(rank) == nullptr ||
        !hosts_.holds(cluster_.ranks[static_cast<std::size_t>(rank)].host))
      continue;
    if (!has(items_, "health") && (seen == xids_.end() || seen->second.empty())) continue;
    Group& group = add_group("xid_events", blank_for(rank));
    if (seen == xids_.end()) {
      group.worsen(Health::not_run, tr("this GPU, driver or user cannot measure it"));
    } else {
      group.points = {{.value = static_cast<double>(seen->second.size())}};
      group.note = join_some(seen->second, 4);
    }
  }
}

void CheckImporter::add_rises() {
  for (const auto& [key, readings] : counters_) {
    const auto& [counter, rank] = key;
    if (readings.size() < 2) continue;
    take_rise(add_group(*rise_test_of(counter), blank_for(rank)), counter, readings.front(), readings.back());
  }
  for (const auto& [key, readings] : part_counters_) {
    const auto& [counter, rank] = key;
    if (readings.size() > 1)
      add_parts(*rise_test_of(counter), rank, rises_between(readings.front(), readings.back(), counter));
  }
}

/// CUDA shows no GPU on a host whose driver or fabric manager is out of order, and that is the host's fault.
void CheckImporter::add_failed_start(const Host& host) {
  const std::optional<ErrorSighting> seen = recognise_error(host.gpu_problem());
  if (!seen || seen->error->id == "no_gpu" || seen->error->blames != KnownError::Blames::host) return;
  add_group("info", {.hosts = {host.name}}).worsen(Health::failed, host.gpu_problem());
}

void CheckImporter::add_inventory(const Host& host, std::size_t index) {
  if (manifest_.program == name_in(tool_names, Tool::node_check)) add_failed_start(host);
  if (has(items_, "info")) add_figure("gpu_count", host, static_cast<double>(host.gpus.size()));
  if (!has(items_, "rdma")) return;
  double rails = 0;
  for (const Rail& rail : manifest_.plan.rails) {
    const Port* port = host.port(rail.ports[index]);
    if (port == nullptr || !port->active()) continue;
    const Group rate{.hosts = blank_for(host.ranks.at(0)).hosts,
                     .endpoints = {port->name()},
                     .points = {{.value = port->rate_gbit_s}}};
    if (!rail.side || port->link_layer == "InfiniBand") add_group("port_rate", rate);
    if (rail.side) continue;
    ++rails;
    const double best = best_rates_gbit_s_[static_cast<std::size_t>(&rail - manifest_.plan.rails.data())];
    Group& own = add_group("rail_rate", rate);
    if (port->rate_gbit_s < best) {
      own.worsen(Health::failed,
                 tr("the port runs at {:g}G, and its peers at {:g}G", port->rate_gbit_s, best));
    }
  }
  add_figure("rail_count", host, rails);
}

void CheckImporter::compare_gpus(const Host& host, const std::map<Test, std::vector<Group*>>& groups) {
  const auto of = [&](const Test& test) {
    const auto found = groups.find(test);
    return found == groups.end() ? std::vector<const Group*>{}
                                 : std::vector<const Group*>(found->second.begin(), found->second.end());
  };
  const auto gap = [](const Extremes& ends) {
    return ends.second->points[0].value - ends.first->points[0].value;
  };

  double widest = unknown;
  Message note;
  for (const std::string& type : gemm_types()) {
    const Extremes ends = extremes_of(of("gemm_" + type));
    if (ends.first == nullptr || 100 * gap(ends) / ends.second->points[0].value <= widest) continue;
    widest = 100 * gap(ends) / ends.second->points[0].value;
    note = from_to("gemm_" + type, ends);
  }
  if (!note.empty()) add_figure("gemm_spread", host, widest, note);
  if (const Extremes ends = extremes_of(of("stress_temperature")); ends.first != nullptr) {
    add_figure("stress_temperature_spread", host, gap(ends), from_to("stress_temperature", ends));
  }

  if (of("gpu_identity").size() < 2) return;
  Messages unlike = unlike_traits(of("gpu_identity"));
  for (const Test test : {"gpu_memory", "power_limit"}) {
    const Extremes ends = extremes_of(of(test));
    if (ends.first != nullptr && gap(ends) > 0.01 * ends.second->points[0].value) {
      unlike.push_back(from_to(test, ends));
    }
  }
  add_figure("gpus_unlike", host, static_cast<double>(unlike.size()), join(unlike, tr("; ")));
}

std::vector<Measurement> CheckImporter::finish() {
  add_xids();
  add_rises();
  const std::size_t end = std::min<std::size_t>(cluster_.hosts.size(), hosts_.end);
  for (std::size_t index = hosts_.first; index < end; ++index) add_inventory(cluster_.hosts[index], index);

  // Comparing adds only to tests that are not among these, so the pointers stay valid.
  std::unordered_map<std::string, std::map<Test, std::vector<Group*>>> by_host;
  for (auto& [test, measurement] : by_test_) {
    for (Group& group : measurement.groups) {
      if (!group.hosts.empty()) by_host[group.hosts[0]][test].push_back(&group);
    }
  }
  for (const Host& host : std::span(cluster_.hosts).subspan(hosts_.first, end - hosts_.first)) {
    for (const auto& [test, groups] : by_host[host.name]) set_own_bounds(test, host, groups);
    compare_gpus(host, by_host[host.name]);
  }

  std::vector<Measurement> measurements = std::move(dcgm_);
  for (auto& [test, measurement] : by_test_) measurements.push_back(std::move(measurement));
  return measurements;
}

}  // namespace shakedown
