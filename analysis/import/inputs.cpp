#include "analysis/import/inputs.h"

#include <fcntl.h>

#include <set>

#include "analysis/import/dcgm_output.h"
#include "analysis/import/log_lines.h"
#include "analysis/import/nccl_tests.h"
#include "analysis/import/perftest.h"
#include "analysis/import/results_file.h"
#include "analysis/import/results_json.h"
#include "analysis/import/table.h"
#include "lib/config/text_file.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

std::string first_bytes(const Path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};  // Looking into a pipe would use it up.
  std::string start(8, '\0');
  start.resize(File(path, O_RDONLY).read(start));
  return start;
}

/// Why a file that is plainly not text cannot be read.
std::optional<std::string_view> binary_complaint(std::string_view start) {
  if (start.starts_with("PK\3\4") || start.starts_with("\xd0\xcf\x11\xe0")) {
    return "a workbook or archive; save the table as CSV, or unpack it";
  }
  if (start.starts_with("\x1f\x8b") ||
      start.starts_with("\xfd"
                        "7zXZ") ||
      start.starts_with("\x28\xb5\x2f\xfd")) {
    return "compressed; unpack it first";
  }
  if (start.starts_with("%PDF") || start.starts_with("\x89PNG") || start.starts_with("\177ELF")) {
    return "not a text file";
  }
  return std::nullopt;
}

/// Why text that gave no runs did not, where more can be said than that it is unknown.
std::optional<std::string_view> complaint_about(std::string_view text, const std::string& extension) {
  // Its rows have lost what made them fail, so reading them back could turn a failure into a pass.
  if (text.starts_with(csv_report_start)) {
    return "this is analyze's own report; give the results that it was made from";
  }
  if (trim(text).empty()) return "the file is empty";
  if (tells_of_death(text)) return "this job died without a result";
  return extension == ".csv" || extension == ".tsv" ? std::optional(table_header_help) : std::nullopt;
}

std::vector<Run> import_nccl_log(std::string_view text, const std::string& source) {
  NcclLogReader reader;
  for_each_log_line(text, [&](const LogLine& line) { reader.read_line(line.text); });
  if (!reader.transport().known()) return {};
  Run run{.source = source, .program = "NCCL log"};
  run.transport = reader.transport();
  run.environment = run.transport.settings;
  if (tells_of_death(text)) run.gaps.emplace_back("this job died without a result");
  return {run};
}

class InputReader {
 public:
  explicit InputReader(const ImportHints& hints) : hints_(hints) {}

  void read(const Path& path, bool named, int depth) {
    constexpr int max_depth = 32;
    try {
      if (!fs::exists(path)) throw Error("{}: there is no such file or folder", path.string());
      std::error_code anonymous;
      const Path real = fs::canonical(path, anonymous);
      if (!anonymous && !seen_.insert(real).second) return;
      if (depth > max_depth) {
        throw Error("{}: folders are nested deeper than {} levels", path.string(), max_depth);
      }
      if (fs::is_directory(path / "results") && fs::exists(path / "configs/accept.txt")) {
        // The rest of a run folder of accept only repeats its results.
        read(path / "results", named, depth + 1);
      } else if (fs::is_directory(path)) {
        read_folder(path, named, depth);
      } else if (named || fs::is_regular_file(path)) {
        read_file(path, named);
      }
    } catch (const std::exception& error) {
      const bool names_file = contains(error.what(), path.string());
      inputs_.unreadable.push_back(names_file ? error.what()
                                              : fmt::format("{}: {}", path.string(), error.what()));
    }
  }

  Inputs take() { return std::move(inputs_); }

 private:
  void read_folder(const Path& folder, bool named, int depth) {
    const std::size_t before = inputs_.runs.size() + inputs_.unreadable.size();
    Strings names;
    for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
    std::sort(names.begin(), names.end(), natural_less);
    for (const std::string& name : names) {
      // A results file already holds what its evidence folder shows.
      if (!name.starts_with('.') && !name.ends_with(".evidence")) read(folder / name, false, depth + 1);
    }
    if (named && before == inputs_.runs.size() + inputs_.unreadable.size()) {
      throw Error("{}: this folder holds no results", folder.string());
    }
  }

  void read_file(const Path& path, bool named) {
    const std::string start = first_bytes(path);
    if (start == "\x89HDF\r\n\x1a\n"sv) {
      inputs_.runs.push_back(import_results_file(path));
      return;
    }
    // In a folder, a file named like a result must be one: a job that died early leaves just such a file.
    const std::string extension = lower(path.extension().string());
    bool expected = named || has(Strings{".h5", ".log", ".csv", ".tsv"}, extension);
    std::string_view complaint =
        "not a results file, the output of nccl-tests, perftest or dcgmi, an NCCL log, a results.json or a "
        "table";
    if (const auto binary = binary_complaint(start)) {
      complaint = *binary;
    } else if (expected || fs::file_size(path) <= max_log_bytes) {
      const std::string text = read_text_file(path, max_log_bytes);
      const bool own_report = text.starts_with(csv_report_start);
      std::vector<Run> runs = own_report ? std::vector<Run>{} : import_text(text, path.string(), hints_);
      std::move(runs.begin(), runs.end(), std::back_inserter(inputs_.runs));
      if (!runs.empty()) return;
      const bool dead = trim(text).empty() || tells_of_death(text);
      expected = own_report ? named : expected || (extension == ".out" && dead);
      complaint = complaint_about(text, extension).value_or(complaint);
    }
    if (expected) throw Error("{}: {}", path.string(), complaint);
    inputs_.ignored.push_back(path.string());
  }

  const ImportHints& hints_;
  Inputs inputs_;
  std::set<Path> seen_;
};

}  // namespace

std::vector<Run> import_text(const std::string& text, const std::string& source, const ImportHints& hints) {
  // What accept leaves in place of a stage's results.
  if (text.starts_with("Not measured by ")) {
    Run gap{.source = source, .program = "accept"};
    gap.gaps.push_back(split(text, "\n")[0].substr(0, 600));
    return {gap};
  }
  if (looks_like_dcgm(text)) return {import_dcgm(text, source)};
  if (looks_like_results_json(unfenced(text))) return {import_results_json(unfenced(text), source)};
  if (looks_like_json(text)) return import_nccl_tests_json(text, source, hints);
  std::vector<Run> runs = import_nccl_tests_text(text, source, hints);
  for (Run& run : import_perftest(text, source)) runs.push_back(std::move(run));
  if (runs.empty()) runs = import_table(text, source);
  return runs.empty() ? import_nccl_log(text, source) : runs;
}

Inputs read_inputs(const std::vector<Path>& paths, const ImportHints& hints) {
  InputReader reader(hints);
  for (const Path& path : paths) reader.read(path, true, 0);
  return reader.take();
}

}  // namespace shakedown
