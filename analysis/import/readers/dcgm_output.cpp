#include "analysis/import/readers.h"
#include "lib/core/error.h"

namespace shakedown {

namespace {

Group& add_dcgm_group(std::vector<Measurement>& measurements, const std::string& label,
                      const Strings& hosts) {
  auto found = std::ranges::find(measurements, label, &Measurement::label);
  if (found == measurements.end()) {
    found = measurements.insert(found, {.test = "dcgm", .label = label, .item = "dcgm"});
  }
  return found->groups.emplace_back(Group{.hosts = hosts});
}

/// What DCGM left untested, if anything. `tested` has -1 for a result that names no GPU.
Message coverage_gap(const std::vector<int>& tested, std::size_t gpus) {
  if (tested.empty()) return tr("DCGM ran only its software checks; level 2 and up test the hardware");
  const std::size_t named = tested.size() - (has(tested, -1) ? 1 : 0);
  return named < gpus ? tr("DCGM did not test every GPU of the host") : "";
}

}  // namespace

Action dcgm_remedy(std::string_view message) {
  // Its tables break lines anywhere.
  std::string text = lower(message);
  std::erase_if(text, [](char c) { return c == ' ' || c == '-' || c == '_'; });
  if (contains_any(text, {"remappingfailed", "remapfailure", "remappingfailure", "faultymemory",
                          "fielddiagnostic", "miscompare"}))
    return Action::repair;
  if (contains_any(text, {"notyetinitialized", "fabricmanager", "persistencemode", "permission", "denylist",
                          "blacklisteddriver", "environmentvariable", "graphicsprocess", "cannotbeloaded",
                          "cannotloadlibrary", "driverlibraryversion", "driverversionisinsufficient",
                          "migmode", "eccisnotenabled", "outofmemory", "isbusyorunavailable"}))
    return Action::configure;
  return contains_any(text, {"arepending", "pendingpage", "pendingretire", "pendingrow", "resetgpu",
                             "resetthegpu", "rebootthe"})
             ? Action::reboot
             : Action::repair;
}

void add_dcgm_results(std::vector<Measurement>& measurements, const std::vector<DcgmResult>& results,
                      const Strings& hosts, std::size_t gpus) {
  std::vector<int> tested;
  for (const DcgmResult& result : results) {
    if (result.excused()) continue;
    if (lower(result.category) != "deployment") add_once(tested, result.gpu);
    Group& group = add_dcgm_group(measurements, result.test, hosts);
    if (result.gpu >= 0) {
      group.gpus = {result.gpu};
      group.endpoints = {fmt::format("GPU {}", result.gpu)};
    }
    if (result.status == DcgmStatus::skip) {
      group.worsen(Health::not_run, result.message.empty() ? tr("DCGM skipped it")
                                                           : tr("DCGM skipped it: {}", result.message));
      continue;
    }
    const bool unset = result.only_lacks_persistence();
    group.points = {{.value = result.status == DcgmStatus::fail || unset ? 1.0 : 0.0}};
    if (unset) {
      group.note = tr("DCGM needs persistence mode, which is off. Switch it on with: nvidia-smi -pm 1");
      group.remedy = Action::configure;
    } else if (result.status == DcgmStatus::fail) {
      group.note = result.message.empty() ? tr("DCGM failed it") : tr("DCGM failed it: {}", result.message);
      group.remedy = dcgm_remedy(result.message.english());
    } else if (result.status == DcgmStatus::warn || !result.message.empty()) {
      group.doubt = tr("DCGM warned: {}", result.message);
    }
  }
  if (const Message gap = coverage_gap(tested, gpus); !gap.empty()) {
    add_dcgm_group(measurements, "hardware", hosts).worsen(Health::not_run, gap);
  }
}

Run import_dcgm(std::string_view text, const std::string& source) {
  Run run{.source = source, .tool = Tool::dcgmi};
  try {
    add_dcgm_results(run.measurements, parse_dcgm(text), {}, 0);
  } catch (const Error& error) {
    add_dcgm_group(run.measurements, "", {}).worsen(Health::unreliable, message_of(error));
  }
  return run;
}

}  // namespace shakedown
