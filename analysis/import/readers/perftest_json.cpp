#include "analysis/import/log_lines.h"
#include "analysis/import/readers.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

using Fields = std::map<std::string, std::string>;

/// Many releases write what no JSON parser takes: keys with no quotes, or a comma after the last field. The
/// fields are flat and their names differ, so they are read as a plain list.
Fields fields_of(std::string_view text) {
  Fields fields;
  for (std::string field : split(text, ",{}\n")) {
    std::erase(field, '"');
    const std::size_t colon = field.find(':');
    if (colon == std::string::npos) continue;
    const std::string key(trim(field.substr(0, colon)));
    if (!fields.emplace(key, trim(field.substr(colon + 1))).second && key == "MsgSize") {
      throw Error("perftest's JSON holds one result, and this has several");
    }
  }
  return fields;
}

/// The file does not say whether it was written with --report_gbits. Size times message rate does.
void read_bandwidth(Fields& fields, Point& point, Group& group) {
  const double printed = to_number(fields["BW_average"]).value_or(unknown);
  const double gb_per_million = static_cast<double>(point.bytes) / 1e3;
  const double implied = to_number(fields["MsgRate"]).value_or(unknown) * gb_per_million;
  for (const char* unit : {"MiB/s", "Gb/s"}) {
    const double factor = Test("ib_write_bw").unit_factor(unit);
    const double slack = 0.02 * implied + rounding_of(fields["MsgRate"]) * gb_per_million +
                         rounding_of(fields["BW_average"]) * factor;
    if (std::isnan(point.value) && std::abs(printed * factor - implied) <= slack)
      point.value = printed * factor;
  }
  if (std::isnan(point.value)) {
    group.worsen(
        Health::unreliable,
        tr("its unit is unknown: BW_average agrees with MsgSize and MsgRate neither in Gb/s nor in MiB/s"));
  }
}

}  // namespace

bool looks_like_perftest_json(std::string_view text) { return contains(text.substr(0, 200), "test_info"); }

Run import_perftest_json(std::string_view text, const std::string& source) {
  Fields fields = fields_of(text);
  if (fields["test"].empty()) throw Error("perftest's JSON does not name its test");
  Measurement measurement = perftest_case(fields["test"]);
  measurement.device = fields["Device"];
  Group& group = measurement.groups.emplace_back();
  const double size = to_number(fields["MsgSize"]).value_or(0);
  Point point{.bytes = size > 0 && size < 0x1p60 ? static_cast<std::uint64_t>(size) : 0};
  if (measurement.test.is_latency()) {
    point.value = to_number(fields[fields.contains("avg_lat") ? "avg_lat" : "t_avg"]).value_or(unknown);
    point.p99_us = to_number(fields["percentile_99"]).value_or(unknown);
  } else {
    read_bandwidth(fields, point, group);
  }
  if (!std::isfinite(point.value) || point.value < 0 || (point.value == 0 && measurement.test.is_latency())) {
    point.value = unknown;
    group.worsen(Health::unreliable, tr("it has no valid figure"));
  }
  group.points = {point};
  if (fields.contains("cuda_device")) measurement.label = gpu_memory_label;
  return {.source = source, .tool = Tool::perftest, .measurements = {measurement}};
}

}  // namespace shakedown
