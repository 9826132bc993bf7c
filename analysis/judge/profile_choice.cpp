#include "analysis/judge/profile_choice.h"

#include "lib/core/built_in.h"
#include "lib/core/host_list.h"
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

bool choose_stored(Judgement& judgement, const Inputs& inputs, const Declarations& declared) {
  const Run* holder = nullptr;
  for (const Run& run : inputs.runs) {
    if (run.profile.empty() || (holder != nullptr && holder->profile == run.profile)) continue;
    Profile stored = parse_profile(run.profile, "the profile in " + run.source, declared);
    if (!contains(run.profile, "follows_run")) mark_built_in_limits(stored);
    if (holder != nullptr && to_yaml(stored) != to_yaml(*judgement.profile)) {
      throw Error("{} and {} hold different profiles; name one with --profile", holder->source, run.source);
    }
    holder = &run;
    judgement.profile = std::move(stored);
  }
  if (holder != nullptr) judgement.profile_note = tr("stored in {}", holder->source);
  return holder != nullptr;
}

std::optional<bool> gpu_matches(const Gpu& gpu, const Hardware& hardware) {
  if (!gpu.pci_id.empty() && !hardware.pci_ids.empty()) return has(hardware.pci_ids, gpu.pci_id);
  if (gpu.name.empty() || hardware.gpu_names.empty()) return std::nullopt;
  return matches_any(without_vendor(gpu.name), hardware.gpu_names);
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
Profile profile_for(Judgement& judgement, const GpuModel& model, const Inputs& inputs) {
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
    judgement.cautions.push_back(
        tr("If the hosts have only four GPUs by design, pass --profile {}", model.profile + four_gpu_suffix));
  }
  return profile;
}

void choose_by_gpu(Judgement& judgement, const Inputs& inputs) {
  Strings models;
  for (const Run& run : inputs.runs)
    if (!run.gpu_name.empty() && run.tool != Tool::readings) add_once(models, run.gpu_name);
  std::map<const GpuModel*, std::pair<std::string, std::set<std::string>>> fleets;
  for (const Run& run : inputs.runs) {
    if (run.tool == Tool::readings) continue;
    const Gpu* gpu = run.cluster ? run.cluster->first_gpu() : nullptr;
    fleets[find_gpu_model(gpu != nullptr ? *gpu : Gpu{.name = run.gpu_name})].first = run.gpu_name;
  }
  for (const auto& [host, gpu] : inputs.gpu_models) {
    auto& [name, hosts] = fleets[find_gpu_model(gpu)];
    name = gpu.name;
    hosts.insert(host);
  }
  fleets.erase(nullptr);
  if (!fleets.empty()) {
    const auto most =
        std::ranges::max_element(fleets, {}, [](const auto& fleet) { return fleet.second.second.size(); });
    judgement.profile = profile_for(judgement, *most->first, inputs);
    judgement.profile_note = tr("picked by GPU model: {}", most->second.first);
    fleets.erase(most);
    for (const auto& [model, fleet] : fleets) {
      const auto& [name, hosts] = fleet;
      if (hosts.empty()) continue;
      judgement.other_models.push_back({profile_for(judgement, *model, inputs), hosts});
      judgement.profile_note += tr("; {} for the {} of {}", judgement.other_models.back().profile->name, name,
                                   short_host_list({hosts.begin(), hosts.end()}));
    }
    return;
  }
  if (std::ranges::all_of(inputs.runs, [](const Run& run) { return run.measurements.empty(); })) {
    judgement.profile_note = tr("there is no measurement to judge");
    return;
  }
  judgement.profile_note =
      tr("{}, so correctness alone is judged and no speed. Pass --profile to apply limits",
         models.empty() ? tr("none was named and the inputs name no GPU")
                        : tr("none is built in for {}", join_some(models)));
}

}  // namespace

std::optional<bool> gpus_match(const Run& run, const Hardware& hardware) {
  const Gpu* gpu = run.cluster ? run.cluster->first_gpu() : nullptr;
  return gpu_matches(gpu != nullptr ? *gpu : Gpu{.name = run.gpu_name}, hardware);
}

std::string gpu_unlike(const Profile& profile, const Inputs& inputs, const Run& run, const Strings& hosts) {
  if (!profile.automatic) return "";
  for (const std::string& host : hosts) {
    const auto own = inputs.gpu_models.find(host);
    if (own != inputs.gpu_models.end() && !gpu_matches(own->second, profile.hardware).value_or(true))
      return own->second.name;
  }
  const bool each_is_known = run.cluster && !inputs.gpu_models.empty();
  return each_is_known || gpus_match(run, profile.hardware).value_or(true) ? "" : run.gpu_name;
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

void choose_profile(Judgement& judgement, const Inputs& inputs, const std::string& named) {
  const Declarations declared = declarations_of(inputs);
  if (!named.empty()) {
    judgement.profile = load_profile(named, declared);
    judgement.profile->automatic = false;
    judgement.profile_note = tr("named on the command line");
  } else if (!choose_stored(judgement, inputs, declared)) {
    choose_by_gpu(judgement, inputs);
  }
}

}  // namespace shakedown
