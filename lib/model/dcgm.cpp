#include "lib/model/dcgm.h"

#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {

constexpr std::array dcgm_status_names{"pass", "warn", "fail", "skip"};

void to_json(Json& json, const DcgmStatus& value) { json = name_in(dcgm_status_names, value); }
void from_json(const Json& json, DcgmStatus& value) {
  value = enum_named<DcgmStatus>("status", json, dcgm_status_names);
}

std::optional<DcgmStatus> find_dcgm_status(std::string_view word) {
  const std::string name = lower(word);
  if (name == "skipped" || name == "not run") return DcgmStatus::skip;
  return has(dcgm_status_names, name)
             ? std::optional(enum_named<DcgmStatus>("status", name, dcgm_status_names))
             : std::nullopt;
}

SHAKEDOWN_DEFINE_JSON(DcgmResult, category, test, gpu, status, message)

namespace {

DcgmStatus dcgm_status(const Json& result) {
  const std::string word = result.at("status");
  if (const std::optional<DcgmStatus> status = find_dcgm_status(word)) return *status;
  throw Error("DCGM gives the unknown status '{}'", lower(word));
}

/// They have been a string, a list of strings, and a list of objects.
std::string dcgm_warnings(const Json& result) {
  Strings warnings;
  for (const Json& warning : result.value("warnings", Json::array())) {
    warnings.push_back(warning.is_string() ? warning.get<std::string>()
                                           : warning.value("warning", to_text(warning)));
  }
  return join(warnings, "; ");
}

std::vector<int> dcgm_gpus(const Json& result) {
  if (result.value("entity_group", "GPU") != "GPU") return {-1};
  std::vector<int> gpus;
  for (const char* key : {"entity_id", "gpu_id", "gpu_ids"}) {
    if (!result.contains(key)) continue;
    const Json& ids = result.at(key);
    for (const std::string& id : split(ids.is_string() ? ids.get<std::string>() : to_text(ids), "[], ")) {
      gpus.push_back(parse_integer(id, -1, 1023));
    }
  }
  return gpus.empty() ? std::vector{-1} : gpus;
}

void read_dcgm_test(std::vector<DcgmResult>& results, const std::string& category, const Json& test) {
  const std::string name = test.at("name");
  std::vector<DcgmStatus> statuses;
  for (const Json& result : test.value("results", Json::array())) {
    if (result.is_null()) continue;
    statuses.push_back(dcgm_status(result));
    for (const int gpu : dcgm_gpus(result)) {
      results.push_back({category, name, gpu, statuses.back(), dcgm_warnings(result)});
    }
  }
  if (!test.contains("test_summary")) {
    if (statuses.empty()) throw Error("DCGM gives no result for its test '{}'", name);
    return;
  }
  // A failure that belongs to no one GPU shows only here.
  const Json& summary = test.at("test_summary");
  const DcgmStatus status = dcgm_status(summary);
  if (statuses.empty() || (status != DcgmStatus::pass && !has(statuses, status))) {
    results.push_back({category, name, -1, status, dcgm_warnings(summary)});
  }
}

std::vector<DcgmResult> read_dcgm_document(const Json& document) {
  const Json& diagnostic =
      document.at(document.contains("DCGM Diagnostic") ? "DCGM Diagnostic" : "DCGM GPU Diagnostic");
  std::vector<DcgmResult> results;
  for (const Json& category : diagnostic.value("test_categories", Json::array())) {
    if (category.is_null()) continue;
    for (const Json& test : category.at("tests")) {
      if (!test.is_null()) read_dcgm_test(results, category.value("category", ""), test);
    }
  }
  for (const Json* holder : {&document, &diagnostic}) {
    // What it found before it stopped still stands.
    if (holder->contains("runtime_error")) {
      results.push_back({"Deployment", "runtime", -1, DcgmStatus::warn,
                         tr("it could not finish: {}", to_text(holder->at("runtime_error")))});
    }
  }
  if (results.empty()) throw Error("DCGM's output holds no test");
  return results;
}

}  // namespace

bool DcgmResult::only_lacks_persistence() const {
  const Strings complaints = split(lower(message.english()), ";");
  return status != DcgmStatus::skip && !complaints.empty() &&
         std::ranges::all_of(complaints, [](const std::string& text) {
           return contains(text, "persistence mode") && !contains(text, "uvm");
         });
}

bool looks_like_dcgm(std::string_view text) {
  return contains(text, "\"DCGM Diagnostic\"") || contains(text, "\"DCGM GPU Diagnostic\"");
}

std::vector<DcgmResult> parse_dcgm(std::string_view text) {
  // dcgmi may print lines of its own around the document.
  const std::size_t first = text.find('{');
  const std::size_t last = text.rfind('}');
  if (first == std::string_view::npos) throw Error("dcgmi printed no JSON: {}", trim(text).substr(0, 200));
  try {
    return read_dcgm_document(parse_json(
        text.substr(first, last == std::string_view::npos || last < first ? text.size() : last + 1 - first)));
  } catch (const Json::exception& error) {
    throw Error("this is not the output of DCGM 3 or 4: {}", error.what());
  }
}

}  // namespace shakedown
