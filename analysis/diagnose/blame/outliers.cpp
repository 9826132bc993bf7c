// Figures that are far from those of their peers, where no pairs are needed to tell whose they are.
#include "analysis/diagnose/blame/fault_list.h"
#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/statistic.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

/// Less than this is the spread between healthy cards.
constexpr double least_loss = 0.07;
/// From here on any speed is a fault, if no limit says that it is enough.
constexpr double far_behind = 0.2;

/// Healthy machines of one model hardly differ in these. They may in others, such as transfers from the host.
bool is_alike_when_healthy(const Test& test) {
  return test.is(Scope::collective) || test.name().starts_with("hbm_") || test->unit == "TFLOPS" ||
         test->unit == "TOPS";
}

/// Figures that were measured alike.
struct Peers {
  std::vector<GroupRef> groups;
  std::vector<double> values;
};

std::vector<Peers> gather_peers(const Judgement& judgement, const FabricEvidence& fabric) {
  using Likeness = std::tuple<CaseKey, Strings, std::set<std::string>, Message>;
  // Then by the sweep's length, by whether NVLink or one leaf joins the hosts, and by the kind of host.
  std::map<Likeness, std::map<std::tuple<std::uint64_t, bool, bool, std::string>, Peers>> alike;
  const Topology& topology = judgement.inputs->wiring.best();
  for (const Result& result : judgement.results) {
    const Measurement& measurement = *result.measurement;
    const Run& run = *result.run;
    const bool wanted =
        measurement.test.is(Scope::collective) ? measurement.shape.ranks() > 1 : !measurement.item.empty();
    if (!wanted || measurement.diagnostic || !run.real_hardware() ||
        !has(Strings{"GB/s", "TFLOPS", "TOPS", "C", "ns"}, result.unit()))
      continue;
    const Conditions& conditions = result.conditions;
    auto& by_place =
        alike[{measurement.key(),
               {run.gpu_name, run.command.substr(0, run.cluster ? run.command.find(" -o ") : 0),
                measurement.data_type, conditions.ring, conditions.unmodelled,
                fmt::format("{} {} {}", measurement.sharers, conditions.sharp, conditions.adapters)},
               judgement.inputs->models_of(result.group->hosts),
               conditions.nvls_off}];
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const GroupRef ref{&result, index};
      const Strings& hosts = ref.group().hosts;
      const double value = steady_figure(ref.group(), measurement.test);
      if (hosts.empty() || ref.group().health != Health::sound || !(value > 0) ||
          !fabric.paths_of(ref).empty() || (measurement.shape.nodes == 1 && hosts.size() > 1))
        continue;
      Peers& peers = by_place[{largest_size(ref.group()), ref.verdict().one_domain,
                               topology.spans_racks(hosts), ref.group().figures.text("kind")}];
      peers.groups.push_back(ref);
      peers.values.push_back(value);
    }
  }
  std::vector<Peers> all;
  for (auto& [likeness, by_place] : alike)
    for (auto& [place, peers] : by_place) all.push_back(std::move(peers));
  return all;
}

class Outliers {
 public:
  Outliers(const Judgement& judgement, Findings& found) : judgement_(judgement), found_(found) {}

  /// For temperatures and latencies.
  void add_high(const Peers& peers) {
    constexpr double least_rise_c = 10;
    const double typical = median(peers.values);
    const double least_rise = peers.groups[0].result->unit() == "C" ? least_rise_c : far_behind * typical;
    const double cut = typical + std::max(least_rise, 4 * robust_deviation(peers.values));
    for (std::size_t index = 0; index < peers.values.size(); ++index)
      if (peers.values[index] > cut) add({peers.groups[index]}, peers.values[index], typical, false);
  }

  void add_slow(const Peers& peers) {
    const PeerLevel level = peer_level_of(peers.values, least_loss);
    const bool is_alike = is_alike_when_healthy(peers.groups[0].measurement().test);
    const auto slow = std::ranges::count_if(peers.values, [&](double value) { return value < level.cut; });
    if (!is_alike && 2 * slow >= std::ssize(peers.values)) return;
    // A collective's figure is reported only once it holds its host back.
    const double least = peers.groups[0].measurement().item.empty() ? loss_that_blocks(judgement_) : 0;
    const double visible = loss_to_pass_under(std::min(level.cut / level.typical, 1 - least), peers.values);
    for (std::size_t index = 0; index < peers.values.size(); ++index) {
      const GroupRef& ref = peers.groups[index];
      const double loss = 1 - peers.values[index] / level.typical;
      if (is_alike && ref.group().hosts.size() == 1) found_.visible.add(ref, ref.group().hosts[0], visible);
      if (peers.values[index] >= level.cut) continue;
      const bool blocks = is_alike ? loss >= loss_that_blocks(judgement_)
                                   : ref.verdict().status == Status::evidence &&
                                         loss > std::max(far_behind, loss_that_blocks(judgement_));
      if (blocks || !ref.measurement().item.empty())
        add({ref, level.typical}, peers.values[index], level.typical, blocks);
    }
  }

  /// Nothing makes a part faster than it is. So with no limit, slow results must not become the norm by their
  /// number.
  void add_slow_majority(const Peers& peers, const std::set<const Group*>& explained) {
    constexpr double far_slower = 0.75;
    std::vector<double> sorted = peers.values;
    std::ranges::sort(sorted);
    const double best = sorted[sorted.size() - 1 - sorted.size() / 50];
    const double most = sorted[(sorted.size() - 1) / 2];
    if (most >= std::min(far_slower, 1 - loss_that_blocks(judgement_)) * best) return;
    const Result& first = *peers.groups[0].result;
    Finding finding{.kind = FindingKind::outlier,
                    .subject = first.subject(),
                    .message = tr("most results are at {} or less, where the best reach {}",
                                  format_quantity(most, first.unit()), format_figure(best)),
                    .where = Location::named(Location::Kind::fleet, first.subject())};
    for (std::size_t index = 0; index < sorted.size(); ++index) {
      const GroupRef& ref = peers.groups[index];
      if (peers.values[index] < far_slower * best && ref.verdict().status == Status::evidence &&
          !explained.contains(&ref.group()))
        finding.add({ref, best}, true);
    }
    if (finding.blocks_pass) found_.add(finding);
  }

  void write() {
    for (auto& [where, outlier] : outliers_) {
      outlier.finding.message = join_some(outlier.texts, 3);
      found_.add(outlier.finding);
    }
  }

 private:
  struct Outlier {
    Finding finding;
    Messages texts;
  };

  void add(const Evidence& evidence, double value, double typical, bool blocks) {
    const Result& result = *evidence.result;
    const Group& group = evidence.group();
    const HostIndex& hosts = judgement_.host_index;
    const Location where = group.hosts.size() == 1
                               ? part_measured(evidence, ends_of(evidence, hosts)[0], hosts)
                               : Location::among(group.hosts);
    // A collective within one node has no partner to share the blame.
    if (result.measurement->item.empty() && where.is_in_a_host()) {
      const Message text = tr("in {} it reached {} GB/s where {} is typical", result.subject(),
                              format_figure(value), format_figure(typical));
      Finding finding =
          suspicion(FindingKind::suspect_host, where, text, Confidence::high, blocks, {evidence});
      finding.brief = describe_slower_host(result.subject(), 1 - value / typical);
      return found_.add_suspect(finding);
    }
    Outlier& outlier =
        outliers_
            .try_emplace(where, Outlier{Finding{
                                    .kind = FindingKind::outlier, .subject = where.text(), .where = where}})
            .first->second;
    if (blocks) outlier.finding.add(evidence, true);
    add_once(outlier.texts, tr("{} is {} where {} is typical", result.subject(),
                               format_quantity(value, result.unit()), format_figure(typical)));
  }

  const Judgement& judgement_;
  Findings& found_;
  std::map<Location, Outlier> outliers_;
};

}  // namespace

void diagnose_outliers(const Judgement& judgement, Findings& found) {
  const std::vector<Peers> all = gather_peers(judgement, found.fabric);
  Outliers outliers(judgement, found);
  for (const Peers& peers : all) {
    const Measurement& measurement = peers.groups[0].measurement();
    if (peers.values.size() < 3 || (measurement.shape.nodes == 2 && measurement.test.is(Scope::collective)))
      continue;
    measurement.test.less_is_better() ? outliers.add_high(peers) : outliers.add_slow(peers);
  }
  outliers.write();

  std::set<const Group*> explained;
  for (const Finding& finding : found.all()) {
    for (const Evidence& evidence : finding.evidence)
      if (finding.blocks_pass) explained.insert(&evidence.group());
  }
  for (const Peers& peers : all) {
    const Test& test = peers.groups[0].measurement().test;
    if (is_alike_when_healthy(test) || test == "dram_bandwidth") outliers.add_slow_majority(peers, explained);
  }
}

}  // namespace shakedown
