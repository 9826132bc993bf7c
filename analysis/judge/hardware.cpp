#include <bit>

#include "analysis/judge/case_judge.h"
#include "analysis/judge/fabric.h"
#include "analysis/judge/profile_choice.h"

namespace shakedown {

namespace {

Message lack_of_rails(std::ptrdiff_t rails, std::ptrdiff_t expected) {
  return tr(
      "there are {} rails, and the profile expects {}. If that is the design, pass --rails or set the "
      "profile's rails",
      rails, expected);
}

void judge_gpu_count(Result& result, int expected) {
  result.threshold = expected;
  const bool lone = result.value == 1 && expected > 1 && result.measurement->groups.size() == 1;
  result.conclude(result.value == result.threshold ? Status::pass
                  : lone                           ? Status::skip
                                                   : Status::fail,
                  tr("the profile expects {}{}", expected,
                     lone ? tr(", so this is judged as one card and not as a node") : ""));
}

void judge_identity(Result& result, const Figures& found, const Hardware& hardware) {
  const bool by_id = !hardware.pci_ids.empty() && !found.text("pci_id").empty();
  for (const auto& [trait, wanted] :
       {std::pair{by_id ? "pci_id" : "model", by_id ? &hardware.pci_ids : &hardware.gpu_names},
        {"driver", &hardware.drivers},
        {"vbios", &hardware.vbios}}) {
    const std::string value = without_vendor(found.text(trait));
    if (wanted->empty() || matches_any(value, *wanted)) continue;
    result.value = 1;
    result.conclude(Status::fail, tr("{} is {}, and the profile expects {}", trait, value,
                                     join(verbatim(*wanted), tr(" or "))));
  }
}

/// As ibstat shows them. Where the profile is a guess, one, two or four are taken for the design.
void judge_listed_rails(Result& result, int expected, bool is_a_guess) {
  if (result.value >= expected || (is_a_guess && std::has_single_bit(static_cast<unsigned>(result.value))))
    return;
  result.conclude(is_a_guess ? Status::error : Status::fail,
                  lack_of_rails(static_cast<std::ptrdiff_t>(result.value), expected));
}

void judge_firmware(Result& result, const Cluster& cluster, const Strings& wanted) {
  const Group& group = *result.group;
  const Port* port = std::ranges::find(cluster.hosts, group.hosts[0], &Host::name)->port(group.endpoints[0]);
  if (port == nullptr || matches_any(port->firmware, wanted)) return;
  result.conclude(Status::fail, tr("{} is {}, and the profile expects {}", std::string("firmware"),
                                   port->firmware, join(verbatim(wanted), tr(" or "))));
}

}  // namespace

void apply_hardware(Result& result, const Profile& profile, const std::optional<Rails>& stated) {
  const Test& test = result.measurement->test;
  const Run& run = *result.run;
  if (test.is(Role::gpu_count) && profile.hardware.gpus_per_node > 0) {
    judge_gpu_count(result, profile.hardware.gpus_per_node);
  }
  if (test.is(Role::gpu_identity) && result.group->figures.json->is_object()) {
    judge_identity(result, result.group->figures, profile.hardware);
  }
  if (test.is(Role::rail_rate) && run.cluster && !profile.hardware.firmware.empty())
    judge_firmware(result, *run.cluster, profile.hardware.firmware);
  if (test.is(Role::rail_count) && run.tool == Tool::readings)
    judge_listed_rails(result, stated.value_or(profile.hardware.rails).count, profile.automatic && !stated);
  if (!test.is(Role::rail_count) || !run.cluster) return;
  if (const auto complaint = too_few_rails(run, profile, stated)) {
    result.conclude(profile.automatic && !stated ? Status::error : Status::fail, *complaint);
  }
}

std::optional<Message> too_few_rails(const Run& run, const Profile& profile,
                                     const std::optional<Rails>& stated) {
  const std::ptrdiff_t expected = stated.value_or(profile.hardware.rails).count;
  const std::ptrdiff_t rails = std::ranges::count_if(run.rails, [](const Rail& rail) { return !rail.side; });
  if (rails >= expected ||
      (profile.automatic && !stated && fewer_by_design(rails, expected, run.compared_hosts().model)))
    return std::nullopt;
  return lack_of_rails(rails, expected);
}

}  // namespace shakedown
