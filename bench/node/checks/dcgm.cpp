#include "lib/model/dcgm.h"

#include "bench/node/node.h"
#include "lib/core/clock.h"
#include "lib/core/process/process.h"

namespace shakedown {

namespace {

double dcgm_deadline_s(const NodeCase& settings) {
  constexpr std::array<double, 4> by_level{300, 1200, 3600, 10800};
  return settings.dcgm_timeout_s > 0 ? settings.dcgm_timeout_s
                                     : by_level.at(static_cast<std::size_t>(settings.dcgm_level - 1));
}

void plan_dcgm(CheckPlanner& planner, const NodeSweep& sweep) {
  constexpr std::array<double, 4> usual_s{10, 150, 900, 4800};
  Case& dcgm = planner.add(RankChoice::first_rank, usual_s.at(static_cast<std::size_t>(sweep.dcgm_level - 1)),
                           {"dcgm_level"});
  dcgm.text_bytes = 16 * kib + 4 * kib * static_cast<std::size_t>(most_gpus(planner.cluster));
  dcgm.fixed_s = dcgm_deadline_s(sweep);
}

void run_dcgm(const CheckJob& item) {
  if (!item.has_gpu()) return;
  const auto settings = item.job.parameters.get<NodeCase>();
  if (!find_program("dcgmi"))
    return item.recorder.skip("dcgm", stored_text("{} is not on the PATH", "dcgmi"));
  item.context.begin_step(stored_text("running dcgmi diag"));
  // At SIGTERM, dcgmi stops the diagnostic. After SIGKILL the host engine would go on loading the GPUs.
  constexpr int grace_s = 10;
  Command command(fmt::format("exec dcgmi diag -r {} -j", settings.dcgm_level), process_environment(),
                  grace_s);
  std::string output;
  std::optional<std::string> fate;
  for (const Stopwatch running; !fate; sleep_seconds(0.05)) {
    if (running.seconds() > dcgm_deadline_s(settings)) {
      throw Error("dcgmi did not end within {}", format_duration(dcgm_deadline_s(settings)));
    }
    fate = command.process().fate();
    if (output.size() < 16 * mib) output += command.read();
  }
  fmt::print("{}", output);  // Into the evidence folder.

  if (!contains(output, "{") && contains(lower(output), "unable to establish a connection")) {
    return item.recorder.skip(
        "dcgm", stored_text("DCGM's host engine is not running; start nvidia-dcgm or nv-hostengine"));
  }
  item.recorder.put("dcgm_level", settings.dcgm_level);
  try {
    std::vector<DcgmResult> results = parse_dcgm(output);
    std::size_t room = 8 * kib;
    for (DcgmResult& result : results) {
      result.message = result.message.english().substr(0, std::min(Recorder::max_text_bytes, room));
      room -= result.message.english().size();
      if (result.status == DcgmStatus::fail) {
        item.recorder.fault("dcgm_results", stored_text("DCGM's test {} failed", result.test));
      }
      if (result.status == DcgmStatus::skip && !result.excused()) {
        item.recorder.skip("dcgm_results", stored_text("DCGM skipped its test {}", result.test));
      }
    }
    item.recorder.data()["dcgm_results"] = results;
    const bool failed = std::ranges::count(results, DcgmStatus::fail, &DcgmResult::status) > 0;
    if (!failed && !command.process().succeeded()) throw Error("dcgmi {}, though it shows no failure", *fate);
  } catch (const Error& error) {
    item.recorder.data()["dcgm_error"] = std::string(error.what()).substr(0, Recorder::max_text_bytes);
    item.recorder.skip("dcgm_error", error.what());
  }
}

Check dcgm_check(const NodeSweep& sweep) {
  return {.name = "dcgm",
          .metrics = built_in_metrics,
          .obstacle = without_a_gpu,
          .plan = [&](CheckPlanner& planner) { plan_dcgm(planner, sweep); },
          .measure = run_dcgm};
}

const Registration dcgm_item(100, dcgm_check);

}  // namespace

}  // namespace shakedown
