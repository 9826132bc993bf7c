#pragma once

#include "analysis/decide/assess.h"
#include "analysis/import/inputs.h"

namespace shakedown {

/// What the user asked of analyze.
struct AnalyzeRequest {
  /// The text to print instead of judging anything, as for --help.
  std::optional<std::string> answer;
  std::vector<Path> inputs;
  std::vector<Path> baseline;
  std::vector<Path> retests;
  std::vector<Path> history;
  Strings hosts;
  Path racks;
  JudgeOptions judging;
  ImportHints hints;
  std::string cluster_name;

  // At most one of these takes the place of the report.
  std::optional<std::string> shown_host;
  std::size_t best = 0;
  std::optional<Party> letter;
  bool certificate = false;
  std::string derived_name;
  bool show_profile = false;

  double derived_tolerance = 0.05;
  std::string format;
  std::string language = "en";
  bool full = false;
  Path output;
};

/// Throws Error for bad usage.
AnalyzeRequest read_analyze_request(const Strings& arguments);

/// What --list prints, as a table in Markdown. The manual's lists are made from these.
std::string list_of_findings();
std::string list_of_inputs();

/// The runs in a folder that holds several, oldest first, less any that `current` has or that began after it.
/// Throws if there are none.
std::vector<Inputs> read_folder_of_runs(const Path& folder, const Inputs& current, const ImportHints& hints);
/// Whether --history was given such a folder, and not one run.
bool is_a_folder_of_runs(const std::vector<Path>& history);

}  // namespace shakedown
