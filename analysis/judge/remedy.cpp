#include <cmath>

#include "analysis/judge/case_judge.h"
#include "analysis/judge/threshold.h"

namespace shakedown {
namespace {

bool slowed_by_a_setting(const Result& result) {
  const Transport& used = *result.group->transport;
  const Conditions& conditions = result.conditions;
  const bool downgraded = result.measurement->shape.nodes > 1 &&
                          (used.uses_sockets() || (used.lacks_gpudirect() && !conditions.far_gpus));
  // A limit that follows the run has allowed for these already.
  const bool slower_algorithm =
      !conditions.ring.empty() ||
      (!conditions.nvls_off.empty() && !conditions.nvls_unsupported && result.links.nvlink_reduces);
  return downgraded || passed_nvlink_by(result) ||
         (used.shared_memory_links > 0 && !result.usual_links.over_pcie()) || like_nvls_off(result) ||
         !conditions.unmodelled.empty() ||
         (slower_algorithm && !(result.value < normal_share * result.healthy));
}

}  // namespace

Action remedy_for(const Result& result) {
  const Group& group = *result.group;
  if (result.status <= Status::evidence) return Action::accept;
  if (group.trouble == FailureKind::wrong_data) return Action::repair;
  if (group.trouble == FailureKind::lost) return Action::reboot;
  Action known = Action::accept;
  for (const ErrorSighting& seen : group.errors) {
    if (!seen.error->survivable) known = std::max(known, seen.error->action);
  }
  if (known != Action::accept) return known;
  const Test& test = result.measurement->test;
  const bool of_a_port = test.is(Scope::rdma) || test.is(Role::rail_rate);
  if (group.health != Health::sound) {
    return group.remedy.value_or(group.health == Health::failed && of_a_port ? Action::repair
                                                                             : Action::retest);
  }
  // A port that fails without missing its rate has another firmware than the profile's.
  if (test.is(Role::rail_rate) && result.status == Status::fail && !result.missed) return Action::configure;
  if (unreachable(result) || (test.is(Scope::collective) && slowed_by_a_setting(result)))
    return Action::configure;
  if (result.status != Status::fail || marginal(result)) return Action::retest;
  return group.remedy.value_or(test.is(Scope::node) ? test->remedy : Action::repair);
}

bool passed_nvlink_by(const Result& result) {
  return result.conditions.one_domain && result.group->transport->network_links > 0;
}

bool unreachable(const Result& result) {
  return !result.measurement->test.less_is_better() && result.least_accepted() > result.ceiling.hard;
}

bool marginal(const Result& result) {
  // Beyond this a run is not unlucky but unsteady, which is a fault too.
  constexpr double most_noise = 0.05;
  return result.missed && !result.unit().empty() &&
         std::abs(result.value / result.threshold - 1) - result.tolerance <=
             std::min(std::fmax(0.01, result.noise()), most_noise);
}

bool like_nvls_off(const Result& result) {
  if (!result.measurement->test.collective().beats_a_ring || !result.conditions.nvls_off.empty() ||
      result.group->transport->nvls)
    return false;
  NodeLinks without = result.usual_links;
  without.nvls_off = true;
  const double healthy = healthy_for(*result.measurement, without);
  return healthy < 0.9 * result.healthy && std::abs(result.value / healthy - 1) < 0.07;
}

}  // namespace shakedown
