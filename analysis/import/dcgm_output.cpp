#include "analysis/import/dcgm_output.h"

#include "lib/core/error.h"

namespace shakedown {

namespace {

Group& add_dcgm_group(std::vector<Measurement>& measurements, const std::string& label,
                      const Strings& hosts) {
  auto found = std::find_if(measurements.begin(), measurements.end(), [&](const Measurement& known) {
    return known.test == "dcgm" && known.label == label;
  });
  if (found == measurements.end()) {
    found = measurements.insert(found, {.test = "dcgm", .label = label, .item = "dcgm"});
  }
  Group& group = found->groups.emplace_back();
  group.hosts = hosts;
  return group;
}

/// What DCGM left untested, if anything. `tested` has -1 for a result that names no GPU.
std::string coverage_gap(const std::vector<int>& tested, std::size_t gpus) {
  if (tested.empty()) return "DCGM ran only its software checks; level 2 and up test the hardware";
  const std::size_t named = tested.size() - (has(tested, -1) ? 1 : 0);
  return named < gpus ? "DCGM did not test every GPU of the host" : "";
}

}  // namespace

void add_dcgm_results(std::vector<Measurement>& measurements, const std::vector<DcgmResult>& results,
                      const Strings& hosts, std::size_t gpus) {
  std::vector<int> tested;
  for (const DcgmResult& result : results) {
    // It needs a package of its own, which few machines have.
    if (result.status == "skip" && contains(lower(result.test), "eud")) continue;
    if (lower(result.category) != "deployment") add_once(tested, result.gpu);
    Group& group = add_dcgm_group(measurements, result.test, hosts);
    if (result.gpu >= 0) {
      group.gpus = {result.gpu};
      group.endpoints = {fmt::format("GPU {}", result.gpu)};
    }
    if (result.status == "skip") {
      group.worsen(Health::not_run,
                   "DCGM skipped it" + (result.message.empty() ? "" : ": " + result.message));
      continue;
    }
    group.points = {{.value = result.status == "fail" ? 1.0 : 0.0}};
    if (result.status == "fail") {
      group.note = "DCGM failed it" + (result.message.empty() ? "" : ": " + result.message);
    } else if (result.status == "warn" || !result.message.empty()) {
      group.doubt = "DCGM warned: " + result.message;
    }
  }
  if (const std::string gap = coverage_gap(tested, gpus); !gap.empty()) {
    add_dcgm_group(measurements, "hardware", hosts).worsen(Health::not_run, gap);
  }
}

Run import_dcgm(std::string_view text, const std::string& source) {
  Run run{.source = source, .program = "dcgmi"};
  try {
    add_dcgm_results(run.measurements, parse_dcgm(text), {}, 0);
  } catch (const Error& error) {
    add_dcgm_group(run.measurements, "", {}).worsen(Health::unreliable, error.what());
  }
  return run;
}

}  // namespace shakedown
