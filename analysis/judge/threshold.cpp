#include "analysis/judge/threshold.h"

#include "analysis/judge/statistic.h"
#include "lib/model/healthy.h"
#include "lib/model/profile/gpu_profile.h"

namespace shakedown {
namespace {

Conditions without_bridges(Conditions conditions) {
  conditions.bridged = false;
  return conditions;
}

class ThresholdMaker {
 public:
  ThresholdMaker(const Limit& limit, const Result& result, const Profile& profile, const Fabric& fabric)
      : limit_(limit),
        result_(result),
        measurement_(*result.measurement),
        profile_(profile),
        fabric_(fabric),
        links_(as_used(fabric.links_for_limits(*result.group), without_bridges(result.conditions),
                       measurement_)),
        share_(limit.kind == Limit::Kind::share_of_ceiling),
        networked_(measurement_.test.is(Scope::rdma) ||
                   (measurement_.shape.nodes > 1 && !result.conditions.one_domain)) {
    links_.host_memory = result.usual_links.host_memory;
  }

  Threshold make() {
    if (networked_ && limit_.follows_run && links_.rails == 0 && measurement_.test.is(Scope::collective))
      assume_ample_rails();
    made_.value = figure_for(links_);
    if (share_ && made_.value < share() * ceiling_for(measurement_, links_).expected * (1 - 1e-9) &&
        !links_.sharp_used) {
      made_.basis = {tr("{:.0f}% of a healthy figure", 100 * share_of_healthy())};
    } else if (share_) {
      made_.basis = {
          tr("{:.4g}% of the ceiling{}", 100 * share(),
             networked_ && fabric_.rails_assumed() ? tr(" of an assumed {}", links_.rails_text()) : "")};
    } else if (made_.value < limit_.value) {
      made_.basis = {tr("{} scaled to this run", format_figure(limit_.value))};
    }
    if (networked_ && fabric_.source() == Fabric::Source::guess && (share_ || limit_.follows_run)) {
      made_.miss_doubt = tr("the rails are a guess ({}), so pass --rails for a verdict", links_.rails_text());
    }
    if (limit_.follows_run) follow_run();
    if (networked_ && (share_ || limit_.follows_run) && measurement_.test.has_peers() &&
        !measurement_.test.less_is_better() && measurement_.item.empty() &&
        measurement_.variant != "loopback")
      follow_spine();
    made_.floor =
        limit_.floor || (limit_.follows_run && links_.over_pcie() && measurement_.label == gpu_memory_label);
    if (limit_.follows_run && measurement_.test.is(Scope::collective)) follow_what_is_not_shown();
    if (made_.floor) {
      // A GPU by itself has no path that could be slow by design, so there half of a floor is a fault.
      add_doubt(measurement_.test.is(Scope::node) ? made_.value / 2 : 0,
                tr("no healthy figure is known, so pass --profile with a limit of your own for a verdict"));
    }
    return made_;
  }

 private:
  /// Of several doubts, the one that explains most is named.
  void add_doubt(double sure_fail, const Message& doubt) {
    if (!made_.miss_doubt.empty() && made_.sure_fail <= sure_fail) return;
    made_.sure_fail = sure_fail;
    made_.miss_doubt = doubt;
  }

  void follow_what_is_not_shown() {
    const Conditions& conditions = result_.conditions;
    if (conditions.bridged && measurement_.shape.nodes == 1) follow_bridges();
    if (profile_.may_be_boards_of_four && !result_.group->transport->nvls) doubt_the_switch();
    if (!conditions.unmodelled.empty()) {
      add_doubt(
          made_.value * conditions.least_share,
          tr("no healthy figure is known with {}, so repeat the run without it", conditions.unmodelled));
    }
  }

  void follow_bridges() {
    constexpr double share_of_nvlink = 0.55;
    const double least = share_of_nvlink * ceiling_for(measurement_, result_.usual_links).expected;
    if (!(least > made_.value) || !(healthy_for(measurement_, result_.usual_links) > 0)) return;
    made_ = {.value = least, .basis = {tr("{:.4g}% of the ceiling{}", 100 * share_of_nvlink, "")}};
    add_doubt(
        0, tr("that is more than PCIe carries and less than all its NVLinks should. If fewer links are the "
              "design, pass --profile with a limit of your own"));
  }

  /// Without a switch a GPU's links are divided among its peers, and nothing reduces.
  void doubt_the_switch() {
    NodeLinks board = links_;
    board.nvlink = NvlinkKind::direct;
    board.nvlink_reduces = false;
    board.gpus = 4;
    const double share_left = figure_for(board) / figure_for(links_);
    // A figure above what such a board carries shows the switch.
    if (!(share_left < 1) || result_.value > 1.1 * ceiling_for(measurement_, board).expected) return;
    add_doubt(share_left * (made_.miss_doubt.empty() ? made_.value : made_.sure_fail),
              tr("nothing shows an NVSwitch. For a board of four GPUs pass --profile {}, and otherwise "
                 "--profile {}",
                 profile_.name + four_gpu_suffix, profile_.name));
  }

  void follow_run() {
    if (networked_) follow_rails();
    if (measurement_.test.is(Scope::rdma)) follow_memory();
    if (measurement_.test.is(Role::rail_rate) && profile_.automatic && !fabric_.stated())
      made_.miss_doubt = tr("if that is the design, pass --rails");
    if (result_.conditions.domain_guessed) doubt_the_domain();
    if (measurement_.test.is(Scope::collective)) follow_size();
  }

  /// A spine that is thin by design lowers the limit of a group that crosses it, and of no other.
  void follow_spine() {
    const double stated = profile_.hardware.oversubscription;
    const double share = fabric_.share_crossing(measurement_, *result_.group);
    const double thinning = (stated > 0 ? stated : fabric_.unstated_ratio()) * std::fmin(share, 1);
    if (!(thinning > 1)) return;
    if (stated > 0 && std::isfinite(share)) {
      for (double* figure : {&made_.value, &made_.sure_pass, &made_.sure_fail}) *figure /= thinning;
      made_.basis.push_back(tr("across a {:.3g}:1 spine", stated));
    } else if (made_.miss_doubt.empty()) {
      made_.sure_fail = made_.value / thinning;
      made_.miss_doubt =
          stated > 0 ? tr("the {:.3g}:1 spine may explain that, so add the topology to the inputs", stated)
                     : tr("an oversubscribed spine may be the design, so state the profile's "
                          "hardware.oversubscription");
    } else {
      made_.sure_fail /= thinning;
    }
  }

  /// The low floors of a few nodes allow for NCCL choosing a ring, and a ring's own ceiling already does.
  [[nodiscard]] double share() const {
    constexpr double least_of_a_ring = 0.70;
    // Without a PCIe switch between them, a GPU and an adapter are as slow as the collectives.
    constexpr double through_the_cpu = 0.25;
    if (limit_.follows_run && links_.over_pcie())
      return measurement_.label == gpu_memory_label ? through_the_cpu : limit_.value;
    const bool ring = limit_.follows_run && links_.ring && measurement_.shape.nodes > 1;
    return ring && measurement_.shape.nodes <= 4 ? std::max(limit_.value, least_of_a_ring) : limit_.value;
  }

  [[nodiscard]] double share_of_healthy() const { return links_.domain_nodes > 1 ? 0.75 : 0.85; }

  /// A share of the network's ceiling can be more than healthy GPUs give, where their own links are the
  /// narrower.
  [[nodiscard]] double most_to_ask(const NodeLinks& links) const {
    if (!limit_.follows_run || !measurement_.test.is(Scope::collective) || measurement_.shape.nodes < 2)
      return unknown;
    return share_of_healthy() * (links.domain_nodes > 1 ? healthy_for(measurement_, links)
                                                        : healthy_inside(measurement_.test.collective(),
                                                                         measurement_.shape, links));
  }

  /// What passes with all the network that the GPUs could use passes with any.
  void assume_ample_rails() {
    if (std::isnan(links_.nvlink_gb_s) && !links_.over_pcie()) return;
    links_.rails = links_.gpus = measurement_.shape.gpus_per_node * measurement_.sharers;
    links_.rail_gb_s = links_.pcie_gb_s;
    made_.miss_doubt = tr("the rails are not known, so pass --rails for a verdict");
  }

  /// Below what the network alone should give, it has failed either way.
  void doubt_the_domain() {
    NodeLinks apart = links_;
    apart.domain_nodes = 1;
    made_.sure_fail =
        made_.miss_doubt.empty() && fabric_.source() < Fabric::Source::guess ? figure_for(apart) : 0;
    made_.miss_doubt =
        tr("NVLink is taken to join {} nodes, which the input does not show, so pass --nvlink-domain for a "
           "verdict",
           links_.domain_nodes);
  }

  void follow_memory() {
    NodeLinks on_the_host = links_;
    on_the_host.host_memory = true;
    if (in_host_memory(result_).has_value() || !(figure_for(on_the_host) < made_.value) ||
        !made_.miss_doubt.empty())
      return;
    made_.sure_fail = figure_for(on_the_host);
    made_.miss_doubt = tr("host memory gives no more on so fast a rail, so measure with GPU memory");
  }

  [[nodiscard]] double figure_for(NodeLinks links) const {
    // NCCL may connect SHARP and still not choose it, so it never raises a floor.
    links.sharp_used = links.sharp_used && !limit_.follows_run;
    if (const double area = share() * ceiling_for(measurement_, links).expected; share_)
      return area > most_to_ask(links) ? most_to_ask(links) : area;
    if (!limit_.follows_run) return limit_.value;
    if (measurement_.test.is(Role::rail_rate)) {
      return std::min(
          limit_.value,
          fabric_.stated().value_or(profile_.automatic ? fabric_.wanted() : limit_.for_rails).gbit_s);
    }
    NodeLinks usual{.pcie_gb_s = links.pcie_gb_s,
                    .nvlink_gb_s = links.nvlink_gb_s,
                    .nvlink_reduces = links.nvlink_reduces,
                    .nvlink = links.nvlink,
                    .gpus = links.gpus,
                    .ring_share = links.ring_share,
                    .nvls_share = links.nvls_share};
    usual = with_rails(usual, limit_.for_rails.count > 0 ? limit_.for_rails : profile_.hardware.rails);
    return limit_.value * std::fmin(1, healthy_for(measurement_, links) / healthy_for(measurement_, usual));
  }

  /// Fewer rails lower the figure, but only the user can say that they are the design and not a fault.
  void follow_rails() {
    const Conditions& conditions = result_.conditions;
    const Fabric::Source source = fabric_.source();
    NodeLinks used = links_;
    const bool fewer_adapters =
        conditions.adapters > 0 &&
        conditions.adapters < std::min(links_.rails, measurement_.shape.gpus_per_node * measurement_.sharers);
    if (fewer_adapters && (source != Fabric::Source::flag || conditions.adapters_chosen)) {
      used.rails = conditions.adapters;
      used.near_rails.reset();
      made_.sure_pass = std::exchange(made_.value, figure_for(used));
      const Message adapters = tr_n(static_cast<std::size_t>(used.rails), "{} adapter", "{} adapters");
      made_.basis = {tr("for {}", adapters)};
      made_.pass_doubt = tr("NCCL had only {} of {} adapters. If that is the design, pass --rails",
                            used.rails, links_.rails);
      if (fabric_.rails_assumed()) {
        made_.miss_doubt = tr("the log shows {} of unknown rate, so pass --rails for a verdict", adapters);
      }
    } else if (const Rails& wanted = fabric_.wanted();
               source == Fabric::Source::inventory && wanted.count > 0 && measurement_.item.empty()) {
      used = with_rails(links_, {fabric_.rails_required(), wanted.gbit_s});
      if (used.rails != links_.rails) used.near_rails.reset();
      made_.sure_pass = figure_for(used);
      made_.pass_doubt =
          tr("the hosts have {} rails, and the profile expects {}G. If that is the design, pass --rails",
             links_.rails_text(), wanted.text());
    }
  }

  void follow_size() {
    const CollectiveTraits& traits = measurement_.test.collective();
    const double ring_us = ring_latency_us(traits, measurement_.shape);
    const double least_us = least_latency_us(traits, measurement_.shape, links_.ring);
    const std::uint64_t bytes = judged_size(result_);
    const auto slowed = [&](double value, double latency_us) {
      return with_latency(value, traits, measurement_.shape, bytes > 0 ? bytes : 4 * gib, latency_us);
    };
    // Where latency is a small part, so is the doubt about it.
    constexpr double negligible = 0.9;
    constexpr double slower_steps = 1.5;
    // A tree may carry less than a ring, and NCCL takes whichever is quicker.
    constexpr double share_of_a_tree = 0.6;
    if (slowed(made_.value, ring_us) < negligible * made_.value && made_.miss_doubt.empty()) {
      made_.sure_fail = slowed(made_.value, (bytes > 0 ? slower_steps : 1) * ring_us);
      if (least_us < ring_us)
        made_.sure_fail = std::max(made_.sure_fail, share_of_a_tree * slowed(made_.value, least_us));
      const std::string size = format_size(std::max(2 * bytes, telling_size(traits, measurement_.shape)));
      made_.miss_doubt =
          tr("at {} ranks a ring's latency may explain that, so {}", measurement_.shape.ranks(),
             bytes > 0 ? tr("measure up to {}", size) : tr("give the size, or measure up to {}", size));
    }
    if (result_.conditions.domain_guessed && made_.sure_fail > 0)
      made_.sure_fail = slowed(made_.sure_fail, slower_steps * ring_us);
    if (bytes == 0 || least_us == 0) return;
    made_.value = slowed(made_.value, least_us);
    made_.sure_pass = made_.sure_pass > 0 ? slowed(made_.sure_pass, least_us) : 0;
    made_.basis.push_back(least_us < ring_us ? tr("less a tree's latency") : tr("less a ring's latency"));
  }

  const Limit& limit_;
  const Result& result_;
  const Measurement& measurement_;
  const Profile& profile_;
  const Fabric& fabric_;
  NodeLinks links_;
  bool share_;
  bool networked_;
  Threshold made_;
};

}  // namespace

Threshold threshold_for(const Limit& limit, const Result& result, const Profile& profile,
                        const Fabric& fabric) {
  return ThresholdMaker(limit, result, profile, fabric).make();
}

std::optional<bool> in_host_memory(const Result& result) {
  const Run& run = *result.run;
  if (result.measurement->label == gpu_memory_label) return false;
  // perftest names the GPU whose memory it uses.
  if (run.tool == Tool::perftest) return run.gpu_name.empty();
  return run.cluster ? std::optional(true) : std::nullopt;
}

Ceiling ceiling_for(const Measurement& measurement, const NodeLinks& links) {
  if (measurement.test.is(Scope::collective))
    return ceiling_of(measurement.test.collective(), measurement.shape, links);
  if (!measurement.test.is(Scope::rdma) || links.rails == 0 || measurement.test.less_is_better()) return {};
  const double directions = measurement.variant == "bidirectional" ? 2 : 1;
  // An adapter faster than this reaches the CPU by PCIe 5, which is narrower than its port.
  constexpr double from_the_host_gb_s = 50;
  const double usable = links.host_memory ? std::min(links.rail_gb_s, from_the_host_gb_s) : links.rail_gb_s;
  // Loopback never reaches the wire, so the rate is no bound on it.
  return {directions * usable, measurement.variant == "loopback" ? unknown : directions * links.rail_gb_s};
}

double healthy_for(const Measurement& measurement, const NodeLinks& links) {
  if (measurement.test.is(Scope::collective))
    return healthy_busbw(measurement.test.collective(), measurement.shape, links);
  constexpr double share_of_the_line = 0.97;
  const bool streams = measurement.test.is(Scope::rdma) && !measurement.test.is(Role::plain);
  return streams ? share_of_the_line * ceiling_for(measurement, links).expected : unknown;
}

std::uint64_t judged_size(const Result& result) {
  return result.statistic.kind == Statistic::Kind::peak || result.point == nullptr
             ? largest_size(*result.group)
             : result.point->bytes;
}

}  // namespace shakedown
