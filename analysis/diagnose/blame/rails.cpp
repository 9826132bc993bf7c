#include "lib/plan/rails.h"

#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/statistic.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

/// A host and its port.
using RailEnd = std::pair<std::string, std::string>;

std::string name_of(const RailEnd& end) {
  return end.second.empty() ? end.first : end.first + " " + end.second;
}

/// All that was measured between two ends, in either direction. In loopback they are the same.
struct RailLink {
  std::string rail;
  Message failure;
  /// By the end that the data left: how many figures there are, and how many are poor.
  std::map<RailEnd, std::pair<int, int>> bandwidths;
  std::pair<int, int> latencies;
  Message slowness;
  double worst_share = 1;
  /// Halfway from its worst bandwidth to the typical one.
  double halfway_gb_s = unknown;
  /// A figure from a launch of its own was poor, which no other launch can undo.
  bool poor_alone = false;
  /// A figure is so poor that its hosts cannot pass, whatever their limit.
  bool blocks = false;
  std::vector<Evidence> poor;
  bool loopback = false;

  [[nodiscard]] bool measured() const {
    return !failure.empty() || !bandwidths.empty() || latencies.first > 0;
  }
  /// One poor figure among many is a disturbance.
  [[nodiscard]] bool bad() const {
    const auto mostly = [](const std::pair<int, int>& tally) { return 2 * tally.second > tally.first; };
    return !failure.empty() || poor_alone || mostly(latencies) ||
           std::ranges::any_of(bandwidths, [&](const auto& entry) { return mostly(entry.second); });
  }
  [[nodiscard]] const Message& evidence() const { return failure.empty() ? slowness : failure; }
};

using RailLinks = std::map<std::pair<RailEnd, RailEnd>, RailLink>;

struct RailFigure : GroupRef {
  const Point* point;
  /// What a sound fabric would have given.
  double value;
};

RailEnd end_of(const Measurement& measurement, const Group& group, bool first) {
  if (group.endpoints.empty())
    return {first ? group.hosts->front() : group.hosts->back(), measurement.device};
  return first ? RailEnd{group.hosts->front(), group.endpoints->front()}
               : RailEnd{group.hosts->back(), group.endpoints->back()};
}

RailLink& link_of(RailLinks& links, const Measurement& measurement, const Group& group) {
  const RailEnd a = end_of(measurement, group, true);
  const RailEnd b = end_of(measurement, group, false);
  RailLink& link = links[std::minmax(a, b)];
  link.rail = measurement.device;
  link.loopback = measurement.variant == "loopback";
  return link;
}

/// Whether a poor figure, at this share of the typical one, is enough to withhold a pass.
bool shows_a_fault(const Result& result, double share) {
  // An emulated adapter has no healthy figure, and its speeds scatter by a factor of four.
  const bool beyond_any_scatter = share < 0.15;
  const bool imported = !result.run->cluster;
  if (result.run->rehearsal) return false;
  if (result.measurement->test.is_latency()) return imported && beyond_any_scatter;
  return imported || result.healthy > 0 || beyond_any_scatter;
}

/// Of the typical figure.
double least_sound_share(const std::vector<RailFigure>& figures, double typical, bool latency) {
  std::vector<double> noises{0.01};
  for (const RailFigure& figure : figures) {
    if (std::isfinite(figure.point->noise)) noises.push_back(figure.point->noise);
  }
  // A distant pair has more switches to cross, so only a far longer latency counts.
  double cut = latency ? 1.0 / 3 : std::clamp(1 - 5 * median(noises), 0.3, 0.9);
  // Many figures show how far healthy ones scatter.
  if (constexpr std::size_t many = 24; !latency && figures.size() >= many) {
    std::vector<PairResult> results;
    for (const RailFigure& figure : figures) results.push_back({0, 1, figure.value});
    cut = std::min(cut, std::max(0.6, peer_level_of(results).cut / typical));
  }
  return cut;
}

/// A slow host spoils its partners' figures too, so it takes several pairs to leave some that are typical.
void note_visible_loss(const std::vector<RailFigure>& figures, double cut, VisibleLosses& visible) {
  constexpr std::size_t least_hosts = 4;
  std::vector<double> values;
  std::set<std::string> hosts;
  for (const RailFigure& figure : figures) {
    values.push_back(figure.value);
    hosts.insert(figure.group().hosts.begin(), figure.group().hosts.end());
  }
  if (hosts.size() < least_hosts) return;
  const double share = loss_to_pass_under(cut, values);
  for (const std::string& host : hosts) visible.add(figures[0], host, share);
}

/// Sets figures that were measured alike against the better of them, since half of the rails may be bad.
void rate_figures(const Judgement& judgement, RailLinks& links, std::vector<RailFigure> figures,
                  VisibleLosses& visible) {
  const Test& test = figures[0].measurement().test;
  const bool latency = test.less_is_better();
  std::ranges::sort(figures, {}, [&](const RailFigure& one) { return (latency ? 1 : -1) * one.value; });
  const double typical = figures[figures.size() / 4].value;
  const double cut = least_sound_share(figures, typical, latency);
  note_visible_loss(figures, cut, visible);
  for (const RailFigure& figure : figures) {
    const Point* point = figure.point;
    const Result* result = figure.result;
    RailLink& link = link_of(links, figure.measurement(), figure.group());
    std::pair<int, int>& tally =
        latency ? link.latencies
                : link.bandwidths[end_of(figure.measurement(), figure.group(), !test.is(Role::rdma_read))];
    const double share = latency ? typical / figure.value : figure.value / typical;
    ++tally.first;
    if (!(share < cut)) continue;
    ++tally.second;
    link.poor_alone = link.poor_alone || !result->run->cluster;
    const bool judged = figure.verdict().status != Status::evidence;
    link.blocks = link.blocks || (!(judged && latency) && 1 - share >= loss_that_blocks(judgement, judged) &&
                                  shows_a_fault(*result, share));
    link.poor.push_back({figure, latency ? unknown : typical * point->value / figure.value});
    if (share >= link.worst_share) continue;
    link.worst_share = share;
    if (!latency) link.halfway_gb_s = (typical + figure.value) / 2;
    link.slowness =
        tr("{} gave {} where {} is typical", test, figure.quoted(point->value), figure.quoted(typical));
  }
}

RailLinks gather_links(const Judgement& judgement, Findings& found) {
  RailLinks links;
  std::map<std::tuple<std::string, CaseKey, std::uint64_t>, std::vector<RailFigure>> alike;
  for (const GroupRef& ref : judgement.group_refs()) {
    const Measurement& measurement = ref.measurement();
    if (!measurement.test.is(Scope::rdma) || measurement.diagnostic) continue;
    const Group& group = ref.group();
    if (group.hosts.empty() || !group.culprits.empty()) continue;
    const Run& run = *ref.result->run;
    if (group.health == Health::failed) {
      // Our own runs have an order, and the first failure tells most. Imported ones have none.
      Message& failure = link_of(links, measurement, group).failure;
      link_of(links, measurement, group).poor.push_back({ref});
      if (failure.empty() || (!run.cluster && group.reason < failure)) failure = group.reason;
    }
    // With all rails at once, a healthy one can be slowed by the PCIe switch that it shares.
    const Point* point = pick_point(group, measurement.test, Statistic::usual_for(measurement.test));
    if (group.health != Health::sound || point == nullptr || !(point->value > 0)) continue;
    if (has(Strings{"all_rails", "bidirectional", loaded_variant}, measurement.variant)) continue;
    const CaseKey key{measurement.test, {}, measurement.variant};
    alike[{run.cluster ? run.source : "", key, point->bytes}].push_back(
        {ref, point, point->value / found.fabric.share_left(ref)});
  }
  for (const auto& [key, figures] : alike) rate_figures(judgement, links, figures, found.visible);
  std::erase_if(links, [](const auto& entry) { return !entry.second.measured(); });
  return links;
}

void report_shared_uplinks(const Judgement& judgement, Findings& found) {
  constexpr double worth_a_word = 0.9;
  std::set<Strings> pairs;
  double least_share = worth_a_word;
  for (const GroupRef& ref : judgement.group_refs()) {
    if (ref.measurement().variant != loaded_variant || !found.fabric.paths_of(ref).empty()) continue;
    const double share = ref.verdict().value / ref.group().figures.number("alone");
    if (!(share < worth_a_word)) continue;
    least_share = std::min(least_share, share);
    pairs.insert({std::min(ref.group().hosts[0], ref.group().hosts[1]),
                  std::max(ref.group().hosts[0], ref.group().hosts[1])});
  }
  if (pairs.empty()) return;
  found.add(
      {FindingKind::oversubscribed, tr("the fabric"),
       tr("{} of hosts ran faster alone than beside the others, which left one only {} of its speed. Their "
          "flows share uplinks: look for missing ones, and at the routing",
          tr_n(pairs.size(), "{} pair", "{} pairs"), format_percent(least_share))});
}

/// By collectives between nodes, and not by a test of each rail.
bool used_the_rails(const Run& run) {
  return run.tool == Tool::nccl_matrix && run.real_hardware() &&
         std::ranges::any_of(run.measurements,
                             [](const Measurement& measurement) { return measurement.shape.nodes > 1; });
}

class RailBlame {
 public:
  RailBlame(const Judgement& judgement, Findings& found)
      : judgement_(judgement), found_(found), links_(gather_links(judgement, found)) {
    for (const Run& run : judgement.inputs->runs) {
      for (std::size_t at = 0; run.cluster && at < run.cluster->hosts.size(); ++at) {
        int& last = last_attempts_[run.cluster->hosts[at].name];
        if (!run.rails.empty() || used_the_rails(run)) last = std::max(last, run.attempt);
      }
    }
    for (const GroupRef& ref : judgement.group_refs()) {
      if (ref.measurement().diagnostic && ref.measurement().variant == "cross_rail" && ref.good() &&
          !ref.group().points.empty()) {
        double& best = across_gb_s_[end_of(ref.measurement(), ref.group(), true)];
        best = std::fmax(best, ref.group().points.back().value);
      }
    }
    for (const auto& [ends, link] : links_) {
      rails_[link.rail].add(link);
      if (ends.first == ends.second) continue;
      for (const RailEnd& end : {ends.first, ends.second}) ends_[end].add(link);
    }
  }

  /// What the inventory shows needs no measurement to prove it.
  void blame_ports(const Run& run, const Cluster& cluster) {
    Strings slower;
    Strings down;
    for (const Rail& rail : run.rails) {
      const double best = best_rate_gbit_s(rail, cluster);
      for (std::size_t index = 0; index < cluster.hosts.size() && !rail.side; ++index) {
        const Host& host = cluster.hosts[index];
        // A retest has seen its ports since.
        if (last_attempts_.at(host.name) > run.attempt) continue;
        const Port* port = host.port(rail.ports[index]);
        const RailEnd end{host.name, rail.ports[index]};
        if (!name_if_lost(end, rail.name, port, false) && port->rate_gbit_s < best) {
          name_end(end, Confidence::high,
                   tr("the port runs at {:g}G, and its peers at {:g}G", port->rate_gbit_s, best),
                   !judgement_.speed_judged);
        }
      }
      if (rail.side) (best > 0 ? slower : down).push_back(rail.name);
    }
    for (const auto& [ports, why] :
         {std::pair{&slower, tr("unlike the rails in rate, kind or place, or left out by NCCL_IB_HCA, and so "
                                "taken for storage or management")},
          {&down, tr("down on every host, and so taken to be unused")}}) {
      if (!ports->empty()) {
        found_.add({FindingKind::port_not_a_rail, join(*ports),
                    tr("{}. To test one as a rail, name it with --devices", why)});
      }
    }
  }

  /// NCCL goes round a rail that is lost, so no case fails of it, and the pair is only slower.
  void blame_lost_rails(const Run& run, const Cluster& cluster) {
    for (const auto& [host, rail, port] : lost_rails(cluster)) {
      const RailEnd end{host->name, port != nullptr ? port->name() : ""};
      if (last_attempts_.at(host->name) <= run.attempt && !named_.contains(end))
        name_if_lost(end, rail, port, true);
    }
  }

  void blame_links() {
    // A port that is poor by itself is the surest sign, so it comes first.
    for (const auto& [ends, link] : links_) {
      const Tally& rail = rails_[link.rail];
      if (ends.first != ends.second || !link.bad() || (rail.good == 0 && rail.bad > 2)) continue;
      name_end(ends.first, link.loopback ? Confidence::high : Confidence::medium,
               (link.loopback ? tr("in loopback, ") : "") + link.evidence(), link.blocks, link.poor);
    }
    for (const auto& [ends, link] : links_) {
      const auto& [a, b] = ends;
      if (!link.bad() || named_.contains(a) || named_.contains(b)) continue;
      if (const Tally& rail = rails_[link.rail]; rail.good > 0 || rail.bad <= 2) {
        blame_link(a, b, link);
      } else if (named_.insert({"", link.rail}).second) {
        const Message evidence =
            tr("all {} of this rail are slow or failing, so look at what they share. In one, {}",
               tr_n(rail.bad, "{} link", "{} links"), link.evidence());
        Strings hosts;
        for (const Evidence& poor : rail.poor)
          std::ranges::copy(poor.group().hosts, std::back_inserter(hosts));
        const Location where = Location::named(Location::Kind::rail, link.rail, hosts);
        found_.add(
            suspicion(FindingKind::suspect_rail, where, evidence, Confidence::high, rail.blocks, rail.poor));
        found_.fabric.add({where, false, link.rail, 0});
      }
    }
  }

 private:
  struct Tally {
    std::size_t good = 0;
    std::size_t bad = 0;
    bool blocks = false;
    std::vector<Evidence> poor;

    void add(const RailLink& link) {
      ++(link.bad() ? bad : good);
      if (!link.bad()) return;
      blocks = blocks || link.blocks;
      poor.insert(poor.end(), link.poor.begin(), link.poor.end());
    }
  };

  /// The port's other poor links are evidence too.
  void name_end(const RailEnd& end, Confidence confidence, const Message& message, bool blocks = false,
                std::vector<Evidence> poor = {}, const Message& brief = "") {
    named_.insert(end);
    poor.insert(poor.end(), ends_[end].poor.begin(), ends_[end].poor.end());
    Finding finding = suspicion(FindingKind::suspect_rail, Location::of_port(end.first, end.second), message,
                                confidence, blocks || ends_[end].blocks, poor);
    finding.subject = name_of(end);
    finding.brief = brief;
    found_.add_suspect(finding);
  }

  bool name_if_lost(const RailEnd& end, const std::string& rail, const Port* port, bool blocks) {
    if (port != nullptr && port->active()) return false;
    name_end(end, Confidence::high,
             port == nullptr ? tr("it has no port on the rail {}", rail)
                             : tr("the port is {}", describe_port(*port, {})),
             blocks);
    return true;
  }

  void blame_link(const RailEnd& a, const RailEnd& b, const RailLink& link) {
    const auto is_better_across = [&](const RailEnd& end, const RailEnd& other) {
      return across_gb_s_.contains(end) && across_gb_s_.contains(other) &&
             across_gb_s_[end] > link.halfway_gb_s && across_gb_s_[other] < link.halfway_gb_s;
    };
    const bool a_cleared = ends_[a].good > 0 || is_better_across(a, b);
    const bool b_cleared = ends_[b].good > 0 || is_better_across(b, a);
    if (a_cleared != b_cleared) {
      const RailEnd& poor = a_cleared ? b : a;
      return name_end(poor,
                      ends_[poor].bad > 1 || is_better_across(a_cleared ? a : b, poor) ? Confidence::high
                                                                                       : Confidence::medium,
                      tr("{}. It does badly with every partner, and {} does not", link.evidence(),
                         name_of(a_cleared ? a : b)),
                      false, {}, link.evidence());
    }
    Finding finding =
        suspicion(a_cleared ? FindingKind::suspect_link : FindingKind::suspect_rail,
                  Location::among({a.first, b.first}),
                  a_cleared ? tr("each end does well with another partner: {}", link.evidence())
                            : tr("the fault is at either end or between them: {}", link.evidence()),
                  Confidence::medium, link.blocks, link.poor);
    finding.subject = fmt::format("{} - {}", name_of(a), name_of(b));
    finding.action = a_cleared ? Action::repair : Action::retest;
    found_.add(finding);
  }

  const Judgement& judgement_;
  Findings& found_;
  std::map<std::string, int> last_attempts_;
  RailLinks links_;
  std::map<std::string, Tally> rails_;
  std::map<RailEnd, Tally> ends_;
  /// What an end of a slow link gave with a port of another rail.
  std::map<RailEnd, double> across_gb_s_;
  std::set<RailEnd> named_;
};

}  // namespace

void diagnose_rails(const Judgement& judgement, Findings& found) {
  report_shared_uplinks(judgement, found);
  RailBlame blame(judgement, found);
  for (const Run& run : judgement.inputs->runs)
    if (run.cluster) blame.blame_ports(run, *run.cluster);
  for (const Run& run : judgement.inputs->runs)
    if (run.cluster && used_the_rails(run)) blame.blame_lost_rails(run, *run.cluster);
  blame.blame_links();
}

}  // namespace shakedown
