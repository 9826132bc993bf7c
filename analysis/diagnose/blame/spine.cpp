#include "analysis/diagnose/blame/spine.h"

#include <algorithm>
#include <cmath>

#include "lib/core/statistics.h"

namespace shakedown {
namespace {

/// Two more switches and imperfect routing cost a sound spine up to this.
constexpr double spine_slack = 1.15;
/// Thinner spines are not sold for GPUs.
constexpr double thinnest_design = 4;

}  // namespace

SpineVerdict judge_spine(const Judgement& judgement, double ratio,
                         const std::vector<std::vector<int>>& leaves) {
  const double stated = judgement.profile ? judgement.profile->hardware.oversubscription : 0;
  if (stated > 0) {
    return {ratio, ratio > stated * spine_slack, true, false,
            tr(". The profile's design is {:.3g}:1", stated)};
  }
  const Message ask = tr(". If that is the design, state it as the profile's hardware.oversubscription");
  if (const double cabled = judgement.inputs->wiring.cabled_ratio(); std::isfinite(cabled)) {
    const bool too_thin = ratio > std::max(cabled, 1.0) * spine_slack;
    return {ratio, too_thin, false, false,
            tr(". The cables allow {:.3g}:1", std::max(cabled, 1.0)) + (too_thin ? "" : ask)};
  }
  // A leaf has at least one uplink, as fast as a host's link.
  double most = leaves.empty() ? thinnest_design : 1;
  for (const std::vector<int>& hosts : leaves) {
    const std::size_t count = hosts.size();
    most = std::max(most, std::min(thinnest_design, static_cast<double>(count)));
  }
  const bool too_thin = ratio > most * spine_slack;
  return {ratio, too_thin, false, leaves.empty(),
          too_thin ? tr(". No usual design is oversubscribed that much") : ask};
}

void report_thin_spine(const PairSet& set, const SpineVerdict& verdict, Finding finding,
                       const std::vector<std::vector<int>>& leaves, Findings& found) {
  const auto spine_behind = [](const Strings& hosts) {
    return Location::named(Location::Kind::spine, tr("the spine"), hosts);
  };
  for (const std::vector<int>& leaf : leaves)
    found.fabric.add({spine_behind(set.names_of(leaf)), true, set.rail, 1 / verdict.ratio});
  if (verdict.ratio < spine_slack) return;
  if (!verdict.too_thin && !verdict.stated)
    found.fabric.unstated_ratio = std::fmax(found.fabric.unstated_ratio, verdict.ratio * spine_slack);

  finding.kind = FindingKind::oversubscribed;
  finding.where = spine_behind(set.hosts);
  finding.subject = finding.where.text();
  if (std::isfinite(verdict.ratio))
    finding.message = tr("it measures {:.2f}:1: {}", verdict.ratio, finding.message);
  finding.message += verdict.basis;
  if (verdict.too_thin) finding.message += tr(". Look at the spines, the uplinks and the routing");
  finding.action = verdict.too_thin ? Action::repair : verdict.stated ? Action::accept : Action::configure;
  finding.loss = {1 - 1 / verdict.ratio};
  if (verdict.too_thin ? set.blocks(finding.loss.share) : verdict.guessed && set.unjudged)
    finding.blocks_pass = set.hosts;
  // It is said once, for the case that shows it most.
  const auto is_earlier = [&](const Finding& other) {
    return other.kind == finding.kind && other.subject == finding.subject;
  };
  if (const auto earlier = std::ranges::find_if(found.all(), is_earlier); earlier != found.all().end()) {
    Finding lesser = *earlier;
    if (lesser.loss.share >= finding.loss.share) std::swap(finding, lesser);
    if (!finding.blocks_pass) finding.blocks_pass = lesser.blocks_pass;
    finding.evidence.insert(finding.evidence.end(), lesser.evidence.begin(), lesser.evidence.end());
    found.drop(is_earlier);
  }
  found.add(finding);
}

void measure_spine(FabricEvidence& state, const PairSet& set, const Blame& blame) {
  if (set.rehearsal || set.narrowing || !set.rail.empty()) return;
  std::vector<double> within;
  std::vector<double> across;
  std::map<std::size_t, std::pair<std::size_t, double>> by_round;
  for (std::size_t index = 0; index < set.pairs.size(); ++index) {
    const PairResult& pair = set.pairs[index];
    if (set.layout.leaf_of(pair.first) == nowhere || set.layout.leaf_of(pair.second) == nowhere) continue;
    const bool crosses = !set.layout.share_a_leaf(pair.first, pair.second);
    if (!blame.slow[index] && pair.value > 0) (crosses ? across : within).push_back(pair.value);
    if (!crosses) continue;
    auto& [pairs, sum] = by_round[set.groups[index].group().round];
    ++pairs;
    sum += pair.value * set.wire_share;
  }
  const SpineFigures figures{set.subject, median(within), median(across)};
  if (figures.ratio() > 0 && (!state.spine || figures.ratio() > state.spine->ratio())) state.spine = figures;

  std::vector<double> sums;
  for (const auto& [round, crossing] : by_round) {
    if (!set.separate_runs && 2 * crossing.first + 1 >= set.hosts.size() * 9 / 10 && crossing.second > 0)
      sums.push_back(crossing.second);
  }
  state.bisection_gb_s = std::fmax(state.bisection_gb_s, median(sums));
}

}  // namespace shakedown
