#include "bench/node/node.h"
#include "lib/cluster/ports.h"
#include "lib/core/fields.h"
#include "lib/core/process/process.h"
#include "lib/model/mlxlink.h"

namespace shakedown {
namespace {

constexpr double mlxlink_patience_s = 30;

void plan_optics(CheckPlanner& planner) {
  const auto rails = static_cast<double>(rails_with_a_link(planner.cluster.hosts[0]).size());
  Case& planned = planner.add(RankChoice::first_rank, 0.1 + 2 * rails,
                              {"link_error_rate", "link_raw_error_rate", "module_faults",
                               "module_power_faults", "module_temperature"});
  planned.text_bytes += 16 * kib;
  planned.fixed_s = mlxlink_patience_s * rails;
}

/// By metric. One that could not be had says why in the note of link_error_rate.
std::map<std::string, PartReading> read_rail(const Port& rail) {
  const Strings lines = split(without_colour(output_of(fmt::format("exec mlxlink -d {} -p {} -m -c",
                                                                   shell_quoted(rail.device), rail.number),
                                                       mlxlink_patience_s)
                                                 .value_or("")),
                              "\n");
  MlxlinkOutput output;
  for (const std::string& line : lines) output.add(line);
  if (output.field("State").empty()) {
    return {{"link_error_rate",
             {.note = stored_text("mlxlink could not read the port ({})",
                                  lines.empty() ? "-" : lines.back().substr(0, 120))}}};
  }
  return output.readings();
}

void read_optics(const CheckJob& item) {
  std::map<std::string, std::optional<PartReadings>> by_metric;
  for (const Port& rail : find_program("mlxlink") ? rails_with_a_link(item.host()) : std::vector<Port>{}) {
    for (auto& [metric, reading] : read_rail(rail)) {
      reading.part = rail.name();
      std::optional<PartReadings>& parts = by_metric[metric];
      (parts ? *parts : parts.emplace()).push_back(reading);
    }
  }
  for (const std::string& series : item.job.series) item.put_parts(series, by_metric[series]);
}

Check optics_check(const NodeSweep& /*sweep*/) {
  return {.name = "optics",
          .metrics = built_in_metrics,
          .obstacle = no_obstacle,
          .plan = plan_optics,
          .measure = read_optics,
          .watches_xids = false};
}

const Registration optics_item(75, optics_check);

}  // namespace
}  // namespace shakedown
