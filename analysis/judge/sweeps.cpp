#include "analysis/judge/sweeps.h"

namespace shakedown {

namespace {

bool is_sound(const SweepStep& step) { return step.group->health == Health::sound && step.value > 0; }

std::string sweep_name(const Result& result, const Group& group) {
  Strings words = group.hosts.empty() ? Strings{result.run->source} : *group.hosts;
  words.insert(words.end(), group.endpoints.begin(), group.endpoints.end());
  if (!result.measurement->variant.empty()) words.push_back(result.measurement->variant);
  return join(words, " ");
}

}  // namespace

std::vector<SweepStep> GpuSweep::sound_steps() const {
  std::vector<SweepStep> sound;
  std::ranges::copy_if(steps, std::back_inserter(sound), is_sound);
  return sound;
}

const SweepStep& GpuSweep::best() const {
  const auto merit = [](const SweepStep& step) { return is_sound(step) ? step.value : 0; };
  return *std::ranges::max_element(steps, {}, merit);
}

double GpuSweep::single() const {
  const auto found = std::ranges::find_if(steps, [](const SweepStep& step) {
    return is_sound(step) && step.result->measurement->concurrency == 1;
  });
  return found == steps.end() ? unknown : found->value;
}

std::vector<GpuSweep> gpu_sweeps(const std::vector<Result>& results, Role role) {
  std::vector<GpuSweep> sweeps;
  std::map<std::pair<const Run*, std::string>, std::size_t> places;
  for (const Result& result : results) {
    if (!result.measurement->test.is(role)) continue;
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const Group& group = result.measurement->groups[index];
      if (group.hosts.empty() && result.run->cluster) continue;  // Skipped, on no GPU in particular.
      const std::string name = sweep_name(result, group);
      const auto [entry, added] = places.emplace(std::pair(result.run, name), sweeps.size());
      if (added) sweeps.push_back({name});
      sweeps[entry->second].steps.push_back(
          {&result, &group, result.groups[index].value, result.groups[index].status});
    }
  }
  return sweeps;
}

void add_training_scaling(std::vector<Result>& results) {
  for (const GpuSweep& sweep : gpu_sweeps(results, Role::concurrency)) {
    for (const SweepStep& step : sweep.sound_steps()) {
      if (step.group != step.result->group) continue;
      Result& result = results[static_cast<std::size_t>(step.result - results.data())];
      result.scale = step.value / sweep.single();
      result.efficiency = result.scale / result.measurement->concurrency;
    }
  }
  const auto is_parallel = [](const Result& result) {
    return result.measurement->test.is(Role::parallel) && result.group->health == Health::sound;
  };
  const auto each = [](const Result& result) { return result.value / result.measurement->shape.ranks(); };
  for (Result& result : results) {
    if (!is_parallel(result)) continue;
    const Result* fewest = &result;
    for (const Result& other : results) {
      if (is_parallel(other) && other.run == result.run &&
          other.measurement->shape.ranks() < fewest->measurement->shape.ranks()) {
        fewest = &other;
      }
    }
    result.efficiency = each(result) / each(*fewest);
    result.node_efficiency = unknown;
  }
}

}  // namespace shakedown
