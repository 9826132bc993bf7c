#include "analysis/judge/sweeps.h"
#include "analysis/report/document.h"

namespace shakedown {

namespace {

/// Whole numbers are written without a point, as people write them.
Json rounded(double value, int decimals) {
  const double scale = std::pow(10.0, std::abs(value) < 10 && decimals == 1 ? 4 : decimals);
  const double result = std::round(value * scale) / scale;
  return decimals == 0 && std::abs(result) < 1e15 ? Json(static_cast<std::int64_t>(result)) : Json(result);
}

Json results_json_of(const GpuSweep& sweep) {
  Json json = Json::object();
  Json rows = Json::array();
  Json raws = Json::object();
  for (const SweepStep& step : sweep.steps) {
    const Json& figures = *step.group->figures.json;
    const auto figure = [&](const char* key) { return step.group->figures.number(key); };
    const Health health = step.group->health;
    if (health != Health::sound && health != Health::failed) continue;
    if (json.empty() || health == Health::sound) json = figures.value("about", json);
    const double use = figure("gpu_utilization_percent");
    const double memory_gib = figure("memory_used_bytes") / gib;
    const double cores = figure("cores_per_process");
    rows.push_back(
        {{"concurrency", step.result->measurement->concurrency},
         {"cores_per", rounded(cores, cores == std::floor(cores) ? 0 : 2)},
         {"total_it_s", rounded(step.value, 1)},
         {"scale", rounded(step.value / sweep.single(), 2)},
         {"per_proc", rounded(figure("mean_it_per_s"), 1)},
         {"gpu_util", use >= 0 ? Json(fmt::format("{:.0f}%", use)) : Json()},
         {"vram_used",
          memory_gib >= 0 ? Json(fmt::format("{:g}GB", std::round(10 * memory_gib) / 10)) : Json()},
         {"status", health == Health::sound ? "OK" : "CRASHED"}});
    if (!figures.contains("per_process_it_per_s")) continue;
    Json rates = Json::array();
    for (const Json& rate : figures.at("per_process_it_per_s")) {
      rates.push_back(rounded(rate.get<double>(), 1));
    }
    raws[step.result->measurement->label] = {{"total_launched", figures.at("launched")},
                                             {"completed", figures.at("completed")},
                                             {"per_process_it_s", rates},
                                             {"total_it_s", rounded(step.value, 1)},
                                             {"mean_per_proc", rounded(figure("mean_it_per_s"), 1)}};
  }
  json.update(
      {{"single_baseline_it_s", rounded(sweep.single(), 1)}, {"results", rows}, {"raw_measurements", raws}});
  return json;
}

}  // namespace

std::map<std::string, std::string> render_results_json(const Report& report) {
  std::map<std::string, std::string> files;
  for (const GpuSweep& sweep : gpu_sweeps(report.results, Role::concurrency)) {
    std::string folder = sweep.name.substr(0, 200);
    std::ranges::replace_if(
        folder, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-'; }, '_');
    while (files.contains(folder)) folder += "_again";
    files[folder] = results_json_of(sweep).dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
  }
  if (files.empty()) throw Error("--format results-json needs the results of train_scaling concurrency");
  return files;
}

}  // namespace shakedown
