#include "lib/results/trial.h"

#include <cmath>

namespace shakedown {
namespace {

std::vector<RankFailure> mishaps_of_kind(const Trial& trial, std::initializer_list<EventKind> kinds) {
  std::vector<RankFailure> found;
  std::ranges::copy_if(trial.mishaps, std::back_inserter(found),
                       [&](const RankFailure& mishap) { return has(kinds, mishap.kind); });
  std::ranges::sort(found, [](const RankFailure& a, const RankFailure& b) { return a.rank < b.rank; });
  return found;
}

Message name_ranks(const std::vector<RankFailure>& mishaps, const Cluster& cluster) {
  Messages names;
  for (const RankFailure& mishap : mishaps) names.push_back(cluster.describe_rank(mishap.rank));
  return join_some(names, 4);
}

std::vector<RankFailure> furthest_behind(std::vector<RankFailure> waiting) {
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  for (const RankFailure& mishap : waiting) least = std::min(least, mishap.progress);
  std::erase_if(waiting, [&](const RankFailure& mishap) { return mishap.progress != least; });
  return waiting;
}

Message explain_hang(const Trial& trial, const Cluster& cluster) {
  const std::vector<RankFailure> waiting =
      mishaps_of_kind(trial, {EventKind::timed_out, EventKind::cancelled});
  const std::vector<RankFailure> behind = furthest_behind(waiting);
  const Message step = Message::stored(behind.at(0).step);
  if (ran_out_of_time(trial)) {
    return tr("timed out while {}, still making progress: raise --timeout or shorten the case", step);
  }
  if (behind.size() < trial.members || trial.members == 1) {
    return tr("{} hung while {}", name_ranks(behind, cluster), step) +
           (behind.size() < waiting.size() ? tr("; the others were waiting further on") : "");
  }
  return tr("all {} ranks hung while {}, none behind the others: {}", behind.size(), step,
            name_ranks(behind, cluster));
}

Message explain_faults(const Trial& trial, const Cluster& cluster) {
  Messages faults;
  for (const auto& [rank, notes] : trial.notes) {
    Strings own;
    for (const auto& [key, text] : notes.faults) add_once(own, text);
    if (!own.empty()) faults.push_back(tr("{}: {}", cluster.describe_rank(rank), join_some(stored(own), 3)));
  }
  return join_some(faults, 3);
}

}  // namespace

void Trial::add(const Sample& sample, const Case& planned) {
  if (planned.readings) {
    readings.push_back(sample);
    return;
  }
  if (sample.point >= points.size()) points.resize(sample.point + std::size_t{1});
  TrialPoint& point = points[sample.point];
  const bool agrees = point.ranks == 0 || (point.bytes == sample.bytes && point.series == sample.series);
  point.valid =
      point.valid && agrees && sample.iterations > 0 && std::isfinite(sample.time_us) && sample.time_us > 0;
  point.checked = point.checked && sample.status != SampleStatus::unchecked;
  point.bytes = sample.bytes;
  point.series = sample.series;
  ++point.ranks;
  const std::uint64_t wrong =
      std::max<std::uint64_t>(sample.wrong, sample.status == SampleStatus::wrong ? 1 : 0);
  if (wrong > 0 && point.wrong == 0) point.first_wrong_rank = sample.rank;
  point.wrong += wrong;
  point.total_us += sample.time_us;
  point.fastest_us = std::min(point.fastest_us, sample.time_us);
  if (sample.time_us > point.slowest_us) {
    point.slowest_us = sample.time_us;

    point.spread = sample.spread;
  }
}

void Trial::add(const Event& event, const Json& details) {
  const int rank = event.kind == EventKind::lost ? event.subject : static_cast<int>(event.rank);
  members = std::max(members, event.members);
  if (details.contains("transport")) transport.merge(details.at("transport").get<Transport>());
  if (details.contains("traffic")) details.at("traffic").get_to(traffic[rank]);
  if (details.contains("notes")) details.at("notes").get_to(notes[rank]);
  if (details.contains("readings")) announced += details.at("readings").get<std::uint64_t>();
  if (event.kind == EventKind::started) {
    ranks.push_back(rank);
  } else if (event.kind == EventKind::completed) {
    ++completed;
  } else {
    const Json said = details.is_object() ? details : Json::object();
    mishaps.push_back({rank, event.kind, event.progress, said.value("step", ""), said.value("message", ""),
                       said.value("stalled_s", 0.0)});
  }
}

void Trial::add_tails(const Json& rows, std::size_t most_points) {
  for (const Json& row : rows) {
    const auto point = row.at(0).get<std::size_t>();
    if (point >= most_points) continue;
    if (point >= points.size()) points.resize(point + 1);
    Tail& tail = points[point].tail;
    tail = {std::fmax(tail.median_us, row.at(1).get<double>()),
            std::fmax(tail.p99_us, row.at(2).get<double>()), std::fmax(tail.max_us, row.at(3).get<double>())};
  }
}

std::uint64_t Trial::wrong() const {
  std::uint64_t total = 0;
  for (const TrialPoint& point : points) total += point.wrong;
  for (const Sample& reading : readings) total += reading.wrong;
  return total;
}

Strings Trial::noted(Notes::Texts Notes::*kind) const {
  Strings texts;
  for (const auto& [rank, said] : notes)
    for (const auto& [key, text] : said.*kind) add_once(texts, text);
  return texts;
}

std::vector<double> Trial::values(const Case& planned, std::string_view series) const {
  std::vector<double> found;
  for (const Sample& reading : readings) {
    if (planned.series.at(reading.series) == series) found.push_back(reading.value);
  }
  return found;
}

bool Trial::whole(const Case& planned) const {
  if (members == 0 || completed != members || ranks.size() != members) return false;
  if (planned.readings) return readings.size() == announced;
  return points.size() == planned.points &&
         std::ranges::all_of(points, [&](const TrialPoint& point) { return point.ranks == members; });
}

bool ran_out_of_time(const Trial& trial) {
  constexpr double still_moving_s = 0.5;
  const std::vector<RankFailure> waiting =
      mishaps_of_kind(trial, {EventKind::timed_out, EventKind::cancelled});
  return waiting.size() == trial.mishaps.size() &&
         std::ranges::any_of(waiting,
                             [](const RankFailure& mishap) { return mishap.stalled_s < still_moving_s; });
}

std::vector<int> ranks_at_fault(const Trial& trial) {
  std::vector<RankFailure> found;
  std::vector<int> ranks;
  if (trial.wrong() > 0) return {};
  if (trial.mishaps.empty()) {
    for (const auto& [rank, notes] : trial.notes)
      if (!notes.faults.empty()) ranks.push_back(rank);
    return ranks;
  }
  for (const EventKind kind : {EventKind::lost, EventKind::crashed, EventKind::frozen}) {
    if (found.empty()) found = mishaps_of_kind(trial, {kind});
  }
  if (found.empty() && mishaps_of_kind(trial, {EventKind::error}).empty() && !ran_out_of_time(trial)) {
    found = furthest_behind(trial.mishaps);
    if (found.size() == trial.mishaps.size()) return {};
  }
  for (const RankFailure& mishap : found) ranks.push_back(mishap.rank);
  return ranks;
}

Message explain_rank_failure(const RankFailure& mishap, const Message& who) {
  const Message step = Message::stored(mishap.step);
  const Message what = Message::stored(mishap.message);
  switch (mishap.kind) {
    case EventKind::lost:
      return tr("{} stopped answering while {}: {}", who, step, what);
    case EventKind::crashed:
      return tr("{} crashed while {}: {}", who, step, what);
    case EventKind::frozen:
      return tr("{} hung while {}: {}", who, step, what);
    default:
      return tr("{} failed while {}: {}", who, step, what);
  }
}

Message explain_failure(const Trial& trial, const Cluster& cluster) {
  for (const TrialPoint& point : trial.points) {
    if (point.wrong == 0) continue;
    return tr("{}, first at {} on {}", wrong_values(trial.wrong()), format_size(point.bytes),
              cluster.describe_rank(static_cast<int>(point.first_wrong_rank)));
  }
  for (const Sample& reading : trial.readings) {
    if (reading.wrong == 0) continue;
    return tr("{}, first on {}", wrong_values(trial.wrong()),
              cluster.describe_rank(static_cast<int>(reading.rank)));
  }
  if (trial.mishaps.empty()) return explain_faults(trial, cluster);
  // Causes come before their effects: a dead rank makes its peers report errors, and errors make others wait.
  using enum EventKind;
  for (const EventKind kind : {lost, crashed, frozen, error}) {
    const std::vector<RankFailure> found = mishaps_of_kind(trial, {kind});
    if (!found.empty()) return explain_rank_failure(found[0], name_ranks(found, cluster));
  }
  return explain_hang(trial, cluster);
}

}  // namespace shakedown
