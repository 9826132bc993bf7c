#include "analysis/import/results/own_bounds.h"
#include "analysis/import/soak/record.h"

namespace shakedown {
namespace {

SoakRecord record_of(const RecordedRun& recorded, std::uint32_t case_index,
                     const std::vector<Outcome>& outcomes) {
  std::map<std::size_t, std::vector<const Outcome*>> by_round;
  for (const Outcome& outcome : outcomes) by_round[outcome.round].push_back(&outcome);
  const Case& planned = recorded.manifest.plan.cases[case_index];
  SoakRecord record{{soak_series::stall, {}}};
  for (const std::string& series : planned.series) record[series];
  for (const auto& [key, trial] : recorded.trials) {
    if (key.case_index != case_index) continue;
    const std::vector<int>& ranks = by_round.at(key.round).at(key.group)->ranks;
    std::map<std::uint32_t, double> starts;
    for (const Sample& sample : trial.readings) {
      const double start = starts.try_emplace(sample.rank, sample.unix_time).first->second;
      const double began = std::max(start, sample.unix_time - std::fmax(sample.time_us / 1e6, 0));
      const double elapsed_s = std::fmin(key.round * planned.fixed_s + began - start, 1e9);
      record[planned.series.at(sample.series)][static_cast<int>(sample.rank)].push_back(
          {&sample, &ranks, elapsed_s, began});
    }
  }
  return record;
}

/// For the plots.
Figures timeline_of(const std::vector<Moment>& moments, double scale) {
  std::vector<float> times;
  std::vector<float> values;
  for (const Moment& moment : moments) {
    times.push_back(static_cast<float>(moment.elapsed_s));
    values.push_back(static_cast<float>(moment.sample->value * scale));
  }
  return {Json{{"elapsed_s", Figures::packed(times)}, {"timeline", Figures::packed(values)}}};
}

/// Heat and throttling have the limits of node_check's stress: those of stress_temperature for
/// soak_temperature.
Test judged_as_under_stress(const Test& test) {
  const Test* twin =
      find_test("stress" + test.name().substr(std::min(test.name().find('_'), test.name().size())));
  if (twin == nullptr || test->sense != BetterDirection::less) return test;
  Metric metric = *test;
  metric.limited_as = twin->name();
  metric.most = (*twin)->most;
  metric.most_source = (*twin)->most_source;
  return Test(metric);
}

class SoakImporter {
 public:
  SoakImporter(const Cluster& cluster, SoakRecord record, Run& run)
      : cluster_(cluster), record_(std::move(record)), run_(run) {}

  void add_series(const Test& test) {
    Measurement measurement{.test = test, .item = test->item};
    const RankMoments& by_rank = record_.at(test.name());
    for (const auto& [rank, moments] : by_rank) {
      const BetterDirection sense = test->sense;
      if (sense == BetterDirection::none) add_counts(measurement, rank, moments);
      if (sense != BetterDirection::none) measurement.groups.push_back(figure_of(test, rank, moments));
    }
    for (const Host& host : cluster_.hosts) {
      // One rank reads the ports for its host, so only a figure that is not optional is owed by all.
      for (const int rank : std::span(host.ranks).first(test->optional ? 1 : host.ranks.size())) {
        if (!by_rank.contains(rank))
          measurement.groups.emplace_back(blank(rank)).worsen(Health::not_run, tr("there is no reading"));
      }
    }
    if (test->sense == BetterDirection::more) rates_.push_back(test);
    run_.measurements.push_back(std::move(measurement));
  }

  void add_dips(const Test& test) {
    Measurement measurement{.test = test, .item = test->item};
    std::map<int, std::vector<Dip>> dips = find_dips(record_, rates_, cluster_);
    for (int rank = 0; rank < std::ssize(cluster_.ranks) && !rates_.empty(); ++rank) {
      Group group = blank(rank);
      Messages own;
      std::vector<float> times;
      for (const Dip& dip : dips[rank]) {
        Message text = tr("{}, {}", dip.first.when(), dip.what);
        if (dip.blame == Dip::Blame::shared)
          text += tr(". Other hosts had it too, so the cause may lie between them");
        add_incident(rank, group.endpoints.empty() ? "" : group.endpoints[0], text, test->remedy);
        times.push_back(static_cast<float>(dip.first.elapsed_s));
        if (dip.blame == Dip::Blame::own) own.push_back(text);
        if (dip.blame != Dip::Blame::own && group.doubt.empty()) group.doubt = text;
      }
      for (const Test& rate : rates_) {
        const auto found = record_.at(rate.name()).find(rank);
        if (found == record_.at(rate.name()).end()) {
          group.doubt = tr("there is no reading");
        } else if (is_too_noisy(found->second)) {
          group.doubt = tr("{} scatters too much to show a dip", rate);
        }
      }
      group.points = {{.value = static_cast<double>(own.size())}};
      group.note = join_some(own, 1);
      group.figures = {{{"events_s", Figures::packed(times)}}};
      measurement.groups.push_back(std::move(group));
    }
    if (!measurement.groups.empty()) run_.measurements.push_back(std::move(measurement));
  }

 private:
  [[nodiscard]] Group blank(int rank) const {
    Group group = group_of({0, {rank}}, cluster_, rank);
    const Gpu* gpu = cluster_.gpu_of(rank);
    if (gpu != nullptr && !gpu->near_rails.empty())
      group.endpoints = {stored_text("GPU {} beside {}", group.gpus[0], join(gpu->near_rails, " or "))};
    return group;
  }

  [[nodiscard]] Group figure_of(const Test& test, int rank, const std::vector<Moment>& moments) const {
    const BetterDirection sense = test->sense;
    Group group = blank(rank);
    double turns = 0;
    for (const Moment& moment : moments) turns += static_cast<double>(moment.sample->iterations);
    double value = 0;
    for (const Moment& moment : moments) {
      const Sample& sample = *moment.sample;
      if (sense == BetterDirection::more) {
        value += sample.it_per_s / static_cast<double>(moments.size());
      } else if (sense == BetterDirection::coverage) {
        value += sample.value;
      } else if (turns > 0) {
        value += sample.value * static_cast<double>(sample.iterations) / turns;
      } else {
        value = std::max(value, sample.value);
      }
    }
    if (const double limit = moments.at(0).sample->it_per_s; sense == BetterDirection::less && limit > 0)
      group.bound = cards_own_bound(limit);
    group.points = {{.value = value}};
    if (!std::isfinite(value)) group.worsen(Health::unreliable, tr("the reading is not valid"));
    if (sense != BetterDirection::coverage)
      group.figures = timeline_of(moments, sense == BetterDirection::more ? 100 / usual_of(moments) : 1);
    return group;
  }

  /// A group for the rank itself, and one for each port or partner that its events name.
  void add_counts(Measurement& measurement, int rank, const std::vector<Moment>& moments) {
    std::map<std::pair<int, int>, std::vector<const Moment*>> by_part{{{-1, rank}, {}}};
    for (const Moment& moment : moments)
      if (moment.sample->value != 0) by_part[{moment.sample->device, moment.peer()}].push_back(&moment);
    for (const auto& [part, events] : by_part) {
      Group& group = measurement.groups.emplace_back(blank(rank));
      const Host& host = cluster_.host_of(rank);
      if (part.first >= 0 && part.first < std::ssize(host.ports)) {
        group.gpus = {};
        group.endpoints = {host.ports.begin()[part.first].name()};
      }
      // The sender may have spoilt it.
      add_once(group.hosts.edit(), cluster_.host_of(part.second).name);
      take_events(measurement.test, group, events);
      if (group.hosts.size() > 1) group.endpoints = {};
    }
  }

  void take_events(const Test& test, Group& group, const std::vector<const Moment*>& events) {
    Messages texts;
    std::vector<float> times;
    group.points = {{.value = 0}};
    for (const Moment* event : events) {
      const Sample& sample = *event->sample;
      Message what = sample.wrong > 0   ? wrong_values(sample.wrong)
                     : sample.count > 0 ? tr("Xid {}", sample.count)
                                        : tr("{} rose by {:g}", test, sample.value);
      if (event->peer() != event->rank())
        what = tr("{} from {}", what, cluster_.describe_rank(event->peer()));
      texts.push_back(tr("{}, {}", event->when(), what));
      add_incident(event->rank(), group.endpoints.empty() ? "" : group.endpoints[0], texts.back(),
                   group.hosts.size() > 1 ? Action::retest : test->remedy);
      times.push_back(static_cast<float>(event->elapsed_s));
      group.points[0].value += std::fmax(sample.value, 1);
      if (sample.wrong > 0) group.worsen(Health::failed, texts.back(), FailureKind::wrong_data);
    }
    group.note = join_some(texts, 1);
    group.figures = {{{"events_s", Figures::packed(times)}}};
  }

  void add_incident(int rank, const std::string& part, const Message& text, Action action) {
    const std::string& host = cluster_.host_of(rank).name;
    run_.findings.push_back({.kind = FindingKind::incident,
                             .subject = part.empty() ? host : host + " " + Message::stored(part),
                             .message = text,
                             .where = Location::of_host(host),
                             .action = action});
  }

  const Cluster& cluster_;
  SoakRecord record_;
  Run& run_;
  Tests rates_;
};

}  // namespace

void import_soak(const RecordedRun& recorded, std::uint32_t case_index, const std::vector<Outcome>& outcomes,
                 Run& run) {
  const Case& planned = recorded.manifest.plan.cases[case_index];
  const auto declared = [&](const std::string& name) {
    if (const Test* test = find_test(name, run.metrics)) return judged_as_under_stress(*test);
    throw Error("it holds the test '{}', which this release does not know", name);
  };
  Measurement rounds{.test = declared(planned.item), .item = planned.item};
  for (const Outcome& outcome : outcomes) {
    if (outcome.health == Health::sound) continue;
    rounds.groups.push_back(group_of(outcome, recorded.manifest.cluster));
    rounds.groups.back().gpus = {};
  }
  if (!rounds.groups.empty()) run.measurements.push_back(std::move(rounds));
  SoakImporter importer(recorded.manifest.cluster, record_of(recorded, case_index, outcomes), run);
  for (const std::string& series : planned.series) {
    if (series != soak_series::stall && series != soak_series::slowest_path)
      importer.add_series(declared(series));
  }
  importer.add_dips(declared(soak_series::dips));
}

}  // namespace shakedown
