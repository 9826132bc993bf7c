#include <cmath>

#include "analysis/import/known_errors.h"
#include "analysis/import/nccl_tests/printed_run.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

const Json& member(const Json& object, const char* key) {
  static const Json absent;
  return object.is_object() && object.contains(key) ? object.at(key) : absent;
}

std::string text_in(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

/// nccl-tests writes some numbers, and "nan", as strings.
double number_in(const Json& value) {
  return value.is_number() ? value.get<double>() : to_number(text_in(value)).value_or(unknown);
}

std::uint64_t count_in(const Json& object, const char* key) {
  const double value = number_in(member(object, key));
  if (!(value >= 0 && value < 1e18)) throw Error("a result's '{}' is missing or not a count", key);
  return static_cast<std::uint64_t>(std::ceil(value));
}

PrintedRun::Half half_in(const Json& half) {
  constexpr double rounding = 1e-6;
  PrintedRun::Half read{{number_in(member(half, "time")), rounding},
                        {number_in(member(half, "alg_bw")), rounding},
                        {number_in(member(half, "bus_bw")), rounding},
                        {}};
  if (!member(half, "nwrong").is_null()) read.wrong = count_in(half, "nwrong");
  return read;
}

void read_rows(const Json& results, PrintedRun& run) {
  for (const Json& result : results) {
    const double root = number_in(member(result, "root"));
    PrintedRun::Row row{count_in(result, "size"), count_in(result, "count"), text_in(member(result, "type")),
                        text_in(member(result, "redop")),
                        root >= 0 && root < 1e9 ? static_cast<int>(root) : -1};
    if (member(result, "out_of_place").is_object()) row.out_of_place = half_in(result.at("out_of_place"));
    row.in_place = half_in(member(result, "in_place"));
    run.cpu_time = run.cpu_time || !member(member(result, "in_place"), "cpu_time").is_null();
    run.rows.push_back(row);
  }
}

PrintedRun read_document(const Json& document, const std::string& source) {
  PrintedRun run;
  run.source = source;
  const Json& arguments = member(document, "args");
  if (arguments.is_array() && !arguments.empty()) run.name = Path(text_in(arguments[0])).filename();
  for (const Json& variable : member(document, "env")) {
    // The file holds the whole environment, secrets and all. Only NCCL's part is kept.
    const std::string text = text_in(variable);
    const std::size_t equals = text.find('=');
    if (text.starts_with("NCCL_") && equals != std::string::npos) {
      run.environment[text.substr(0, equals)] = text.substr(equals + 1);
    }
  }
  for (const Json& device : member(member(document, "config"), "devices")) {
    const int group =
        number_in(member(device, "group")) > 0 ? static_cast<int>(count_in(device, "group") % 1'000'000) : 0;
    run.devices.push_back({text_in(member(device, "hostname")), group, text_in(member(device, "device_hex")),
                           to_text(member(device, "device"))});
    if (run.gpu_name.empty()) run.gpu_name = trim(text_in(member(device, "device_info")));
  }
  read_rows(document.at("results"), run);
  if (const Json& bounds = member(document, "out_of_bounds"); bounds.is_object()) {
    const bool refused = member(bounds, "okay") == "false" || member(bounds, "okay") == false;
    run.out_of_bounds = std::max<std::uint64_t>(count_in(bounds, "count"), refused ? 1 : 0);
  }
  if (const double average = number_in(member(member(document, "average_bus_bandwidth"), "bandwidth"));
      !std::isnan(average)) {
    run.average_busbw = average;
  }
  for (const Json& error : member(document, "errors")) {
    if (run.error.empty()) run.error = trim(text_in(error));
  }
  return run;
}

}  // namespace

bool looks_like_nccl_tests_json(std::string_view text) {
  return contains(text, "\"config\"") &&
         (contains(text, "\"in_place\"") || contains(text, "\"nccl_version\""));
}

Run import_nccl_tests_json(std::string_view text, const std::string& source, const ImportHints& hints) {
  const Json document = parse_json(text);
  if (!member(document, "results").is_array()) throw Error("nccl-tests' JSON has no list of results");
  Run run = interpret(read_document(document, source), source, hints);
  for (const Json& error : member(document, "errors")) {
    if (auto seen = recognise_error(text_in(error))) add_sighting(run.errors, std::move(*seen));
  }
  return run;
}

}  // namespace shakedown
