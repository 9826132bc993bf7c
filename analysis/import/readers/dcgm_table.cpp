#include "analysis/import/log_lines.h"
#include "analysis/import/readers.h"
#include "analysis/import/readings/line_hosts.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

/// For a cell that begins with one of DCGM's words.
std::optional<DcgmStatus> status_at_start(std::string_view cell) {
  return find_dcgm_status(trim(cell.substr(0, cell.find(" -"))));
}

/// -1 for anything else.
int gpu_numbered(std::string_view text) {
  constexpr std::uint64_t too_many = 1024;
  const std::uint64_t number = to_unsigned(trim(text)).value_or(too_many);
  return number < too_many ? static_cast<int>(number) : -1;
}

/// One table of `dcgmi diag`. DCGM 3 writes "Fail - GPUs: 1, 2", and DCGM 4 a line "GPU1: Fail" for each.
class DcgmTable {
 public:
  DcgmTable(Strings hosts, std::size_t line) : hosts_(std::move(hosts)), line_(line) {}

  /// From its first bar or plus.
  void read(std::string_view row) {
    if (row.substr(1, 2) == "--" || row.substr(1, 2) == "==") {
      end_test();
      const Strings words = split(row, "+|-= ");
      if (!words.empty()) category_ = words[0];
      closed_ = words.empty() && row[1] == '-' && !results_.empty();
      return;
    }
    const std::size_t bar = std::min(row.find('|', 1), row.size());
    const std::string name(trim(row.substr(1, bar - 1)));
    const std::string_view rest = row.substr(std::min(bar + 1, row.size()));
    const std::string_view padded = rest.substr(0, rest.rfind('|'));
    const std::string_view cell = trim(padded);
    // A cell that is full goes on in the next line, even in the middle of a word.
    glue_ = std::exchange(was_full_, padded.size() - padded.find_last_not_of(' ') <= 3) &&
                    !padded.starts_with("  ")
                ? ""
                : " ";
    if (name == "GPU Device IDs Detected") gpus_ = split(cell, ", ").size();
    if (category_ == "Metadata" || category_.empty()) return;
    if (name.starts_with("Warning") || name.starts_with("Error") || name.starts_with("Info:") ||
        name == "Info") {
      begin_message(name, cell);
    } else if (!name.empty()) {
      end_test();
      test_ = name;
      if (!read_status(cell)) problem_ = tr("DCGM gives the unknown status '{}'", cell.substr(0, 60));
    } else if (!read_status(cell)) {
      continue_cell(cell);
    }
  }

  [[nodiscard]] bool closed() const { return closed_; }

  Run finish(const std::string& source) {
    end_test();
    if (!closed_) problem_ = tr("the table lacks its closing line: the run was killed or the log is cut off");
    if (!problem_.empty()) results_.push_back({"Deployment", "runtime", -1, DcgmStatus::warn, problem_});
    Run run{.source = source, .line = line_, .tool = Tool::dcgmi};
    for (const std::string& host : hosts_.empty() ? Strings{""} : hosts_) {
      add_dcgm_results(run.measurements, results_, host.empty() ? Strings{} : Strings{host},
                       whole_host_ ? 0 : gpus_);
    }
    return run;
  }

 private:
  bool read_status(std::string_view cell) {
    const std::size_t colon = cell.find(':');
    if (const auto status = status_at_start(cell)) {
      if (colon == std::string_view::npos) summary_ = status;
      listed_status_ = *status;
      if (colon != std::string_view::npos) add_gpus(cell.substr(colon + 1));
    } else if (const auto own = status_at_start(cell.substr(colon + 1))) {
      open_.push_back(
          {category_, test_, cell.starts_with("GPU") ? gpu_numbered(cell.substr(3, colon - 3)) : -1, *own});
    } else {
      return false;
    }
    in_ = In::status;
    return true;
  }

  void add_gpus(std::string_view list) {
    for (const std::string& number : split(list, ", "))
      open_.push_back({category_, test_, gpu_numbered(number), listed_status_});
  }

  void begin_message(const std::string& name, std::string_view cell) {
    in_ = name.starts_with("Info") ? In::information : In::warning;
    if (in_ == In::information) return;
    if (test_.empty()) test_ = "error";
    if (name.starts_with("Error") && open_.empty()) summary_ = DcgmStatus::fail;
    message_ += fmt::format("{}{}", message_.empty() ? "" : "; ", cell);
  }

  void continue_cell(std::string_view cell) {
    constexpr std::size_t max_message = 600;
    if (in_ == In::warning && message_.size() < max_message) message_ += fmt::format("{}{}", glue_, cell);
    if (in_ != In::status || cell.empty()) return;
    if (cell.find_first_not_of("0123456789, ") == std::string_view::npos) return add_gpus(cell);
    problem_ = tr("DCGM gives the unknown status '{}'", cell.substr(0, 60));
  }

  /// A failure that belongs to no one GPU shows only in the test's own line.
  void end_test() {
    const auto any_has = [&](std::optional<DcgmStatus> status) {
      return std::ranges::any_of(open_, [&](const DcgmResult& result) { return result.status == status; });
    };
    if (!test_.empty() &&
        (open_.empty() || (summary_ && summary_ != DcgmStatus::pass && !any_has(summary_)))) {
      whole_host_ = whole_host_ || (open_.empty() && category_ != "Deployment");
      open_.push_back({category_, test_, -1, summary_.value_or(DcgmStatus::warn)});
    }
    const bool all_passed = std::ranges::all_of(
        open_, [](const DcgmResult& result) { return result.status == DcgmStatus::pass; });
    for (DcgmResult& result : open_) {
      if (all_passed || result.status != DcgmStatus::pass) result.message = message_;
      results_.push_back(std::move(result));
    }
    open_.clear();
    summary_.reset();
    test_ = message_ = "";
  }

  enum class In { status, warning, information };

  Strings hosts_;
  std::size_t line_;
  std::size_t gpus_ = 0;
  /// "Pass - All" names no GPU, and covers them all.
  bool whole_host_ = false;
  bool closed_ = false;
  Message problem_;
  std::vector<DcgmResult> results_;

  // The test that is being read.
  std::string category_;
  std::string test_;
  std::optional<DcgmStatus> summary_;
  DcgmStatus listed_status_ = DcgmStatus::warn;
  std::string message_;
  bool was_full_ = false;
  std::string_view glue_;
  In in_ = In::status;
  std::vector<DcgmResult> open_;
};

bool begins_table(std::string_view row) {
  const Strings cells = split(row, "|+-");
  return cells == Strings{"Diagnostic", "Result"} ||
         (cells.size() == 1 && row.substr(1, 5) == "-----" &&
          has(Strings{"Metadata", "Deployment", "Hardware", "Integration", "Stress"}, cells[0]));
}

}  // namespace

std::vector<Run> import_dcgm_tables(std::string_view text, const std::string& source) {
  if (!contains(text, "| Diagnostic ") && !contains(text, "-----  ")) return {};
  std::vector<Run> runs;
  // By the tag before each line, since pdsh mixes its hosts' output.
  std::map<std::string, DcgmTable> open;
  LineHosts hosts;
  for_each_log_line(text, [&](const LogLine& line) {
    hosts.read(line);
    const std::size_t start = line.raw.find_first_of("|+");
    if (start == std::string_view::npos) return;
    const std::string_view row = trim(line.raw.substr(start));
    const std::string& tag = hosts.writer();
    auto table = open.find(tag);
    if (table != open.end() && begins_table(row) && row[1] != '-') {
      runs.push_back(open.extract(table).mapped().finish(source));
      table = open.end();
    }
    if (table == open.end() && begins_table(row))
      table = open.try_emplace(tag, hosts.hosts_of(tag), line.number).first;
    if (table == open.end()) return;
    table->second.read(row);
    if (table->second.closed()) runs.push_back(open.extract(table).mapped().finish(source));
  });
  for (auto& [tag, table] : open) runs.push_back(table.finish(source));
  return runs;
}

}  // namespace shakedown
