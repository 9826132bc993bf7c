// Hosts that have become slower than they used to be.

#include <numbers>

#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/statistic.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

constexpr double least_drift = 0.03;
/// Only figures that have also risen by about so much can lose it by chance.
constexpr double sure_drift = 0.15;

/// One case on one host, or on one of its GPUs or ports.
struct Series {
  Message subject;
  /// By run, its best: a slow partner can only lower a figure.
  std::vector<double> values;
  /// In the latest run.
  std::set<std::string> partners;
};

/// By case, which includes the size that it is judged at, and whether a setting forced Ring or turned NVLS
/// off; and then by host and part.
using CaseSeries = std::map<std::pair<std::string, std::string>, Series>;
using AllSeries = std::map<std::tuple<CaseKey, bool, std::uint64_t, bool, bool>, CaseSeries>;

/// Where a host's GPUs or ports each have a figure, the good ones must not hide one that has drifted.
std::string part_behind(const Measurement& measurement, const Group& group) {
  if (measurement.sharers > 1 && !group.gpus.empty())
    return fmt::format("GPU {}", fmt::join(group.gpus, ","));
  return measurement.test.is(Scope::node) && group.gpus.size() < 2 ? join(group.endpoints) : "";
}

void add_group(AllSeries& all, const Run& run, const Measurement& measurement, const Group& group,
               std::size_t place, std::size_t runs) {
  const Test& test = measurement.test;
  const Point* point = pick_point(group, test, Statistic::usual_for(test));
  if (point == nullptr || !(point->value > 0) || group.health != Health::sound || group.hosts.size() > 2)
    return;
  CaseKey key = measurement.key();
  if (key.variant == "pxn_on") key.variant.clear();
  const Conditions conditions = conditions_of(run, measurement, group);
  CaseSeries& of_case = all[{
      key, run.real_hardware(), largest_size(group), conditions.ring.empty(),
      conditions.nvls_off.empty() || (group.transport->nvls_unavailable && !conditions.nvls_unsupported)}];
  const std::string part = part_behind(measurement, group);
  for (std::size_t end = 0; end < group.hosts.size(); ++end) {
    Series& series = of_case[{group.hosts[end], part}];
    if (series.values.empty()) {
      const std::string name = measurement.subject();
      series = {part.empty() ? name : tr("{} on {}", name, part), std::vector(runs, unknown)};
    }
    double& best = series.values[place];
    best = test.less_is_better() ? std::fmin(best, point->value) : std::fmax(best, point->value);
    if (place + 1 == runs && group.hosts.size() == 2) series.partners.insert(group.hosts[1 - end]);
  }
}

void add_inputs(AllSeries& all, const Inputs& inputs, std::size_t place, std::size_t runs) {
  for (const Run& run : inputs.runs) {
    for (const Measurement& measurement : run.measurements) {
      const bool is_a_speed =
          measurement.test->sense == BetterDirection::more || measurement.test.is_latency();
      if (!is_a_speed || measurement.diagnostic || run.rehearsal) continue;
      for (const Group& group : measurement.groups) add_group(all, run, measurement, group, place, runs);
    }
  }
}

std::vector<double> earlier_logs(const Series& series) {
  std::vector<double> logs;
  for (std::size_t place = 0; place + 1 < series.values.size(); ++place)
    if (series.values[place] > 0) logs.push_back(std::log(series.values[place]));
  return logs;
}

/// In the direction in which more is better.
double gain_of(const Test& test, double before, double after) {
  return test.less_is_better() ? before - after : after - before;
}

/// The deviation of a case's figures, from the steps between the earlier runs on all hosts together. A fall
/// that is real must not pass for noise, so there are two estimates that it hardly moves.
struct Noise {
  /// Noise gives as many rises as falls.
  double by_rises = 0;
  /// Steps that are all alike are a trend.
  double by_spread = 0;
};

Noise noise_of(const CaseSeries& of_case, const Test& test) {
  std::vector<double> steps;
  for (const auto& [who, series] : of_case) {
    const std::vector<double> logs = earlier_logs(series);
    for (std::size_t later = 1; later < logs.size(); ++later)
      steps.push_back(gain_of(test, logs[later - 1], logs[later]));
  }
  if (steps.empty()) return {};
  std::ranges::sort(steps);
  // The two hosts of a pair have the same steps, and few steps understate their spread.
  const auto distinct = static_cast<double>(std::set(steps.begin(), steps.end()).size());
  const double spread =
      distinct > 1 ? robust_deviation(steps) * (1 + 4 / distinct) / std::numbers::sqrt2 : std::abs(steps[0]);
  // The upper quartile of the difference of two normal draws is 0.954 of their deviation.
  return {std::max(steps[steps.size() * 3 / 4], 0.0) / 0.954, spread};
}

/// A host's worst.
struct Drift {
  double loss = 0;
  double usual = 0;
  const Series* series = nullptr;
  std::string unit;
  std::size_t figures = 0;
};

/// By host; and whether any figure could be compared at all.
std::pair<std::map<std::string, Drift>, bool> find_drifts(const AllSeries& all) {
  double count = 0;
  for (const auto& [key, of_case] : all) count += static_cast<double>(of_case.size());
  // Noise alone takes some figure this many deviations out in about one report of a hundred.
  const double deviations = std::sqrt(2 * std::log(10 * count));
  std::map<std::string, Drift> drifts;
  bool compared = false;
  for (const auto& [key, of_case] : all) {
    const Test& test = std::get<CaseKey>(key).test;
    const Noise noise = noise_of(of_case, test);
    for (const auto& [who, series] : of_case) {
      const std::vector<double> logs = earlier_logs(series);
      if (logs.size() < 2 || !(series.values.back() > 0)) continue;
      compared = true;
      // A slow decline takes the median down with it, so the first run counts too.
      double loss = 0;
      double usual = 0;
      for (const auto& [before, runs] : {std::pair{median(logs), logs.size()}, {logs[0], 1}}) {
        const double lost = -gain_of(test, before, std::log(series.values.back()));
        const double scale = deviations * std::sqrt(1 + 1 / static_cast<double>(runs));
        if (lost < std::max({least_drift, loss, scale * noise.by_rises,
                             std::min(scale * noise.by_spread, sure_drift)}))
          continue;
        loss = lost;
        usual = std::exp(before);
      }
      if (loss == 0) continue;
      Drift& drift = drifts[who.first];
      if (loss > drift.loss) drift = {loss, usual, &series, test->unit, drift.figures};
      ++drift.figures;
    }
  }
  return {drifts, compared};
}

}  // namespace

std::vector<Trend> diagnose_drift(const Judgement& judgement, const std::vector<Inputs>& history,
                                  Findings& found) {
  std::vector<Trend> trends;
  if (history.empty()) return trends;
  AllSeries all;
  for (std::size_t place = 0; place < history.size(); ++place)
    add_inputs(all, history[place], place, history.size() + 1);
  add_inputs(all, *judgement.inputs, history.size(), history.size() + 1);
  const auto [drifts, compared] = find_drifts(all);
  if (!compared) {
    found.add({FindingKind::not_compared, tr("the history"),
               tr("no figure of a host is in this run and in two earlier ones")});
  }
  for (const auto& [host, drift] : drifts) {
    const std::set<std::string>& partners = drift.series->partners;
    const auto other = partners.size() == 1 ? drifts.find(*partners.begin()) : drifts.end();
    if (other != drifts.end() && other->second.series->partners.size() != 1) continue;
    const double now = drift.series->values.back();
    Message message =
        tr("{} is {}, and used to be {}: {} worse", drift.series->subject, format_quantity(now, drift.unit),
           format_figure(drift.usual), format_percent(std::abs(now / drift.usual - 1)));
    if (drift.figures > 1)
      message += tr(". Also in {}", tr_n(drift.figures - 1, "{} other case", "{} other cases"));
    if (other != drifts.end())
      message += tr(". It ran only with {}, so the cause may be in either", other->first);
    found.add(
        {.kind = FindingKind::drift, .subject = host, .message = message, .where = Location::of_host(host)});
    trends.push_back({host, drift.series->subject, drift.unit, drift.series->values});
  }
  return trends;
}

}  // namespace shakedown
