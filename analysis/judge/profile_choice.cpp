#include "analysis/judge/profile_choice.h"

#include "lib/core/built_in.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

const std::vector<Profile>& built_in_profiles() {
  static const std::vector<Profile> profiles = [] {
    std::vector<Profile> all;
    for (const std::string& name : built_in_names("profile")) all.push_back(load_profile(name));
    return all;
  }();
  return profiles;
}

/// The first release stored the built-in limits without saying that they follow the run.
void mark_built_in_limits(Profile& stored) {
  for (const Profile& profile : built_in_profiles()) {
    for (const Limit& built_in : profile.limits) {
      for (Limit& limit : stored.limits) {
        const bool same = limit.source == built_in.source &&
                          limit.selector.tests == built_in.selector.tests &&
                          std::abs(limit.value - built_in.value) <= 1e-9;
        if (!same || !built_in.follows_run || limit.follows_run) continue;
        limit.follows_run = true;
        limit.for_rails = built_in.for_rails;
      }
    }
  }
}

/// Throws if two files mean different things by one name, since no limit could then be right for both.
Declarations declarations_of(const Inputs& inputs) {
  Declarations declared;
  for (const Run& run : inputs.runs) {
    if (run.cluster) add_once(declared.programs, run.program());
    for (const Test& test : run.metrics) {
      add_once(declared.tests, test);
      const Test& first = *find_test(test.name(), declared.tests);
      if (first->unit == test->unit && first->sense == test->sense && first->program == test->program)
        continue;
      throw Error("{} gives the metric '{}' another meaning than it has elsewhere; judge it by itself",
                  run.source, test);
    }
  }
  return declared;
}

bool choose_stored(Report& report, const Inputs& inputs, const Declarations& declared) {
  const Run* holder = nullptr;
  for (const Run& run : inputs.runs) {
    if (run.profile.empty() || (holder != nullptr && holder->profile == run.profile)) continue;
    Profile stored = parse_profile(run.profile, "the profile in " + run.source, declared);
    if (!contains(run.profile, "follows_run")) mark_built_in_limits(stored);
    if (holder != nullptr && to_yaml(stored) != to_yaml(*report.profile)) {
      throw Error("{} and {} hold different profiles; name one with --profile", holder->source, run.source);
    }
    holder = &run;
    report.profile = std::move(stored);
  }
  if (holder != nullptr) report.profile_note = tr("stored in {}", holder->source);
  return holder != nullptr;
}

void choose_by_gpu(Report& report, const Inputs& inputs) {
  Strings models;
  for (const Run& run : inputs.runs)
    if (!run.gpu_name.empty()) add_once(models, run.gpu_name);
  for (const Profile& profile : built_in_profiles()) {
    const auto matches = [&](const Run& run) { return gpus_match(run, profile.hardware).value_or(false); };
    if (!profile.automatic || std::ranges::none_of(inputs.runs, matches)) continue;
    if (report.profile) {
      throw Error("the inputs come from different GPUs ({}); judge them apart, or pass --profile",
                  join_some(models));
    }
    report.profile = profile;
    report.profile_note = tr("picked by GPU model: {}", std::ranges::find_if(inputs.runs, matches)->gpu_name);
  }
  if (report.profile) return;
  report.profile_note = tr("{}, so correctness alone is judged and no speed. Pass --profile to apply limits",
                           models.empty() ? tr("none was named and the inputs name no GPU")
                                          : tr("none is built in for {}", join_some(models)));
}

}  // namespace

std::string without_vendor(const std::string& gpu_name) {
  return gpu_name.starts_with("NVIDIA ") ? gpu_name.substr(7) : gpu_name;
}

bool matches_any(const std::string& text, const Strings& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return pattern.ends_with('*') ? lower(text).starts_with(lower(pattern.substr(0, pattern.size() - 1)))
                                  : lower(text) == lower(pattern);
  });
}

std::optional<bool> gpus_match(const Run& run, const Hardware& hardware) {
  const Gpu* gpu = run.cluster ? run.cluster->first_gpu() : nullptr;
  if (gpu != nullptr && !gpu->pci_id.empty() && !hardware.pci_ids.empty()) {
    return has(hardware.pci_ids, gpu->pci_id);
  }
  if (run.gpu_name.empty() || hardware.gpu_names.empty()) return std::nullopt;
  return matches_any(without_vendor(run.gpu_name), hardware.gpu_names);
}

void choose_profile(Report& report, const Inputs& inputs, const std::string& named) {
  const Declarations declared = declarations_of(inputs);
  if (!named.empty()) {
    report.profile = load_profile(named, declared);
    report.profile->automatic = false;
    report.profile_note = tr("named on the command line");
  } else if (!choose_stored(report, inputs, declared)) {
    choose_by_gpu(report, inputs);
  }
}

}  // namespace shakedown
