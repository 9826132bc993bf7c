#include "analysis/judge/profile_choice.h"

#include "lib/core/built_in.h"
#include "lib/model/profile/gpu_profile.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

/// The first release stored the built-in limits without saying that they follow the run.
void mark_built_in_limits(Profile& stored) {
  for (const char* name : {"a100-sxm", "h100-sxm", "h200-sxm"}) {
    for (const Limit& built_in : load_profile(name).limits) {
      for (Limit& limit : stored.limits) {
        const bool same = !limit.source.empty() && built_in.source.ends_with(": " + limit.source) &&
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

/// Whether there is an inventory, and every host in it is like that.
bool every_host(const Inputs& inputs, bool (*is_like)(const Host&)) {
  const auto all_alike = [&](const Run& run) {
    return !run.cluster || std::ranges::all_of(run.cluster->hosts, is_like);
  };
  return std::ranges::all_of(inputs.runs, all_alike) &&
         std::ranges::any_of(inputs.runs, [](const Run& run) { return run.cluster.has_value(); });
}

/// Fits the model's profile to what the hosts report. Four GPUs behind a switch are half of a node, and no
/// design.
Profile profile_for(Report& report, const GpuModel& model, const Inputs& inputs) {
  const bool board_of_four =
      model.four_gpu_board && every_host(inputs, [](const Host& host) {
        return host.gpus.size() <= 4 &&
               (host.gpus.empty() || std::ranges::any_of(host.gpus, &Gpu::linked_directly));
      });
  Profile profile = load_profile(model.profile + (board_of_four ? four_gpu_suffix : ""));
  if (!model.gpus_per_node && every_host(inputs, [](const Host& host) { return host.gpus.size() < 2; }))
    std::erase(profile.required_items, "nccl");
  int most_gpus = 0;
  for (const Run& run : inputs.runs) {
    for (const Measurement& measurement : run.measurements)
      most_gpus = std::max(most_gpus, measurement.shape.gpus_per_node);
  }
  const bool inventoried =
      std::ranges::any_of(inputs.runs, [](const Run& run) { return run.cluster.has_value(); });
  profile.may_be_boards_of_four = model.four_gpu_board && !inventoried && most_gpus <= 4;
  if (model.four_gpu_board && !board_of_four && most_gpus == 4) {
    report.cautions.push_back(
        tr("If the hosts have only four GPUs by design, pass --profile {}", model.profile + four_gpu_suffix));
  }
  return profile;
}

void choose_by_gpu(Report& report, const Inputs& inputs) {
  Strings models;
  for (const Run& run : inputs.runs)
    if (!run.gpu_name.empty()) add_once(models, run.gpu_name);
  // Beside a model with published limits, one that has only derived ones is left unjudged.
  std::map<bool, std::map<const GpuModel*, std::string>, std::greater<>> by_publication;
  for (const Run& run : inputs.runs) {
    const Gpu* gpu = run.cluster ? run.cluster->first_gpu() : nullptr;
    if (const GpuModel* model = find_gpu_model(gpu != nullptr ? *gpu : Gpu{.name = run.gpu_name}))
      by_publication[has(built_in_names("profile"), model->profile)].emplace(model, run.gpu_name);
  }
  if (!by_publication.empty()) {
    const auto& candidates = by_publication.begin()->second;
    if (candidates.size() > 1) {
      throw Error("the inputs come from different GPUs ({}); judge them apart, or pass --profile",
                  join_some(models));
    }
    report.profile = profile_for(report, *candidates.begin()->first, inputs);
    report.profile_note = tr("picked by GPU model: {}", candidates.begin()->second);
    return;
  }
  report.profile_note = tr("{}, so correctness alone is judged and no speed. Pass --profile to apply limits",
                           models.empty() ? tr("none was named and the inputs name no GPU")
                                          : tr("none is built in for {}", join_some(models)));
}

}  // namespace

std::optional<bool> gpus_match(const Run& run, const Hardware& hardware) {
  const Gpu* gpu = run.cluster ? run.cluster->first_gpu() : nullptr;
  if (gpu != nullptr && !gpu->pci_id.empty() && !hardware.pci_ids.empty()) {
    return has(hardware.pci_ids, gpu->pci_id);
  }
  if (run.gpu_name.empty() || hardware.gpu_names.empty()) return std::nullopt;
  return matches_any(without_vendor(run.gpu_name), hardware.gpu_names);
}

void narrow_to_the_gate(Profile& profile, const Inputs& inputs) {
  const bool one_card = every_host(inputs, [](const Host& host) { return host.gpus.size() == 1; });
  const bool no_ports = every_host(inputs, [](const Host& host) { return host.ports.empty(); });
  // What a profile that the user chose says of the hardware still holds.
  if (profile.automatic && one_card) profile.hardware.gpus_per_node = 1;
  if (profile.required_items.empty()) profile.required_items = {"info", "health", "memory", "compute"};
  std::erase_if(profile.required_items, [&](const std::string& item) {
    return has(Strings{"dcgm", "stress", "training"}, item) ||
           (one_card && (item == "nvlink" || item == "nccl")) ||
           (profile.automatic && no_ports && item == "rdma");
  });
  profile.required.clear();
  for (Limit& limit : profile.limits) limit.required = limit.all_pairs = false;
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
