#include <cmath>

#include "analysis/cli/request.h"
#include "analysis/import/run_folder/folder.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

namespace fs = std::filesystem;

bool is_there(const Path& path) { return fs::exists(path); }

/// Unknown if none of its files says.
double start_of(const Inputs& inputs) {
  double start = unknown;
  for (const Run& run : inputs.runs) start = std::fmin(start, run.started_unix_time);
  return start;
}

/// accept leaves each run both as a folder and as a bundle.
Strings runs_in(const Path& folder) {
  Strings entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const Path& path = entry.path();
    const bool is_its_bundle =
        path.string().ends_with(".tar.gz") && is_a_run_folder(folder / path.stem().stem(), is_there);
    if (!is_its_bundle && !is_a_repeat(path, is_there) && !path.filename().string().starts_with('.'))
      entries.push_back(path);
  }
  std::ranges::sort(entries, natural_less);
  return entries;
}

}  // namespace

bool is_a_folder_of_runs(const std::vector<Path>& history) {
  // One earlier run shows no drift, so a single folder must be meant as several.
  return history.size() == 1 && fs::is_directory(history[0]) && !is_a_run_folder(history[0], is_there);
}

std::vector<Inputs> read_folder_of_runs(const Path& folder, const Inputs& current, const ImportHints& hints) {
  std::set<Path> own_files;
  for (const Path& file : current.files) own_files.insert(fs::weakly_canonical(file));
  const auto is_own = [&](const Path& file) { return own_files.contains(fs::weakly_canonical(file)); };
  std::vector<Inputs> runs;
  for (const std::string& entry : runs_in(folder)) {
    Inputs run = read_inputs({entry}, hints);
    if (std::ranges::any_of(run.files, is_own)) {
      // With no time to go by, the names give the order, and the rest are later.
      if (std::isnan(start_of(current))) break;
      continue;
    }
    for (const Message& problem : run.unreadable)
      print_problem("analyze", "not in the history: " + problem.english());
    const auto has_figures = [](const Run& one) { return !one.measurements.empty(); };
    if (std::ranges::any_of(run.runs, has_figures) && !(start_of(run) >= start_of(current)))
      runs.push_back(std::move(run));
  }
  if (runs.empty()) throw Error("{} holds no run from before the one that is judged", folder.string());
  if (std::ranges::none_of(runs, [](const Inputs& run) { return std::isnan(start_of(run)); }))
    std::ranges::stable_sort(runs, {}, start_of);
  return runs;
}

}  // namespace shakedown
