#include <numeric>

#include "analysis/import/readers.h"
#include "analysis/import/results/outcomes.h"
#include "lib/core/error.h"

namespace shakedown {

namespace {

/// Unknown for an absent key or a null. `end` is the unit that the number may come with, as in "33%".
double json_figure(const Json& holder, const char* key, const Strings& endings = {}) {
  if (!holder.contains(key) || holder.at(key).is_null()) return unknown;
  const Json& value = holder.at(key);
  std::string text = lower(value.is_string() ? value.get<std::string>() : to_text(value));
  for (const std::string& ending : endings) {
    if (text.ends_with(ending)) text.resize(text.size() - ending.size());
  }
  const double figure = to_number(trim(text)).value_or(unknown);
  if (std::isfinite(figure) && figure >= 0) return figure;
  // People write "~30%" or "n/a" in the fields that have units, and no verdict rests on those.
  if (!endings.empty()) return unknown;
  throw Error("'{}' is {}, which is not a number of at least 0", key, to_text(value).substr(0, 60));
}

int json_count(const Json& holder, const char* key, int otherwise) {
  const double count = json_figure(holder, key);
  if (std::isnan(count)) return otherwise;
  if (count != std::floor(count) || count > 100'000) {
    throw Error("'{}' is {}, which is not a count", key, count);
  }
  return static_cast<int>(count);
}

class LevelReader {
 public:
  /// Either of `row` and `raw` may be empty.
  LevelReader(Run& run, int level, const Json& row, const Json& raw)
      : run_(run), level_(level), row_(row), raw_(raw) {}

  Group read() {
    const int launched = json_count(raw_, "total_launched", level_);
    double total = std::fmax(json_figure(row_, "total_it_s"), json_figure(raw_, "total_it_s"));
    group_.figures.json.edit() = {{"cores_per_process", json_figure(row_, "cores_per")},
                                  {"gpu_utilization_percent", json_figure(row_, "gpu_util", {"%"})},
                                  {"memory_used_bytes", json_figure(row_, "vram_used", {"gib", "gb"}) * gib},
                                  {"launched", launched},
                                  {"mean_it_per_s", total / launched}};
    const int completed = json_count(raw_, "completed", launched);
    if (raw_.contains("per_process_it_s")) total = read_rates(launched, completed);
    if (launched != level_) complain(tr("it says that {} were launched", launched), true);

    const std::string status =
        row_.contains("status") ? std::string(trim(row_.at("status").get<std::string>())) : "OK";
    if (lower(status) != "ok" && lower(status) != "crashed") {
      throw Error("the status '{}' is neither OK nor CRASHED", status);
    }
    if (completed < launched) {
      group_.worsen(Health::failed, tr("CRASHED: {} of {} did not complete", launched - completed, launched));
    }
    if (lower(status) == "crashed") group_.worsen(Health::failed, tr("CRASHED"));
    if (total > 0) {
      group_.points = {{.value = total}};
    } else {
      group_.worsen(Health::unreliable, tr("it has no valid rate"));
    }
    return group_;
  }

 private:
  void complain(const Message& message, bool doubtful) {
    run_.findings.push_back({FindingKind::inconsistent_input, fmt::format("concurrency {}", level_),
                             tr("in {}, {}", run_.source, message)});
    if (doubtful) group_.doubt = message;
  }

  double read_rates(int launched, int completed) {
    if (!raw_.at("per_process_it_s").is_array()) throw Error("'per_process_it_s' is not a list");
    std::vector<double> rates;
    for (const Json& entry : raw_.at("per_process_it_s")) {
      const double rate = json_figure({{"per_process_it_s", entry}}, "per_process_it_s");
      if (rate > 0) rates.push_back(rate);
    }
    describe_level(group_, launched, rates);
    if (std::ssize(rates) != completed) {
      complain(tr("{} completed, but it has {}", completed, tr_n(rates.size(), "{} rate", "{} rates")), true);
    }
    const double total = std::accumulate(rates.begin(), rates.end(), 0.0);
    for (const Json* holder : {&raw_, &row_}) {
      // The rates may have been rounded to a tenth, and the total to a whole number.
      const double stated = json_figure(*holder, "total_it_s");
      const double slack =
          0.05 * static_cast<double>(rates.size()) + (stated == std::round(stated) ? 0.5 : 0.05);
      if (!(std::abs(stated - total) > slack)) continue;
      complain(tr("the {} sum to {:.1f} it/s and not to the stated {:g}. The sum is used",
                  tr_n(rates.size(), "{} rate", "{} rates"), total, stated),
               false);
      break;
    }
    return total;
  }

  Run& run_;
  int level_;
  const Json& row_;
  const Json& raw_;
  Group group_;
};

}  // namespace

Run import_results_json(std::string_view text, const std::string& source) {
  Json document = parse_json(text);
  std::map<int, std::pair<Json, Json>> levels;
  if (!document.value("results", Json::array()).is_array()) throw Error("'results' is not a list");
  for (const Json& row : document.value("results", Json::array())) {
    const int level = json_count(row, "concurrency", 0);
    if (level < 1) throw Error("a result has no 'concurrency'");
    if (!levels.emplace(level, std::pair(row, Json::object())).second) {
      throw Error("concurrency {} is there twice", level);
    }
  }
  const Json raws = document.value("raw_measurements", Json::object());
  for (const auto& raw : raws.items()) {
    if (!raw.value().is_object()) throw Error("the raw measurement '{}' is not an object", raw.key());
    levels[parse_integer(raw.key(), 1, 100'000)].second = raw.value();
  }
  if (const double baseline = json_figure(document, "single_baseline_it_s");
      baseline > 0 && !levels.contains(1)) {
    levels[1].first = {{"total_it_s", baseline}};
  }
  if (levels.empty()) throw Error("it holds no concurrency level");
  for (const char* measured : {"results", "raw_measurements", "single_baseline_it_s"}) {
    document.erase(measured);
  }

  Run run{.source = source, .tool = Tool::results_json};
  // Its GPU's name must not pick a profile: one folder holds the files of many models.
  for (const auto& [level, parts] : levels) {
    Measurement& measurement = run.measurements.emplace_back();
    measurement.test = "concurrency";
    measurement.variant = !document.contains("mps") ? "" : document.at("mps") == true ? "mps_on" : "mps_off";
    measurement.concurrency = level;
    measurement.label = std::to_string(level);
    measurement.groups = {LevelReader(run, level, parts.first, parts.second).read()};
    measurement.groups[0].figures.json.edit()["about"] = document;
  }
  return run;
}

bool looks_like_results_json(std::string_view text) {
  // analyze's own JSON report has the key "concurrency" too.
  return contains(text, "\"raw_measurements\"") || contains(text, "\"total_it_s\"");
}

}  // namespace shakedown
