
#include "analysis/import/inputs.h"
#include "analysis/import/readers.h"
#include "analysis/import/tables/cells.h"
#include "analysis/import/tables/rows.h"
#include "analysis/import/unread.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

/// The lines from one header to the next.
struct TablePart {
  /// Absent above the first, and for a Markdown table of something else.
  std::optional<TableHeader> header;
  std::size_t first_line = 1;
  std::string_view body;
};

/// Most lines of a log cannot be a header or a row, and this spares them the closer look.
bool may_be_of_a_table(std::string_view line) {
  return line.size() > 4 && !line.starts_with("#  Rank ") && !contains(line, " NCCL ") &&
         (line.find_first_of(",;|\t") != std::string_view::npos ||
          trim(line).find_first_of("#0123456789") != 0);
}

bool is_markdown_rule(std::string_view line) {
  return contains(line, "|") && contains(line, "--") &&
         line.find_first_not_of("|-: \t") == std::string_view::npos;
}

std::vector<TablePart> parts_of(std::string_view text) {
  std::vector<TablePart> parts{{.body = text}};
  const auto begin_part = [&](std::optional<TableHeader> header, std::size_t number, const char* end,
                              const char* start) {
    std::string_view& body = parts.back().body;
    body.remove_suffix(static_cast<std::size_t>(std::to_address(body.end()) - end));
    parts.push_back({std::move(header), number, {start, text.data() + text.size()}});
  };
  std::string_view previous;
  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    if (auto header = may_be_of_a_table(line) ? read_header(line) : std::nullopt) {
      begin_part(std::move(header), number + 1, line.data(), rest.data());
      previous = {};
      continue;
    }
    if (is_markdown_rule(line) && contains(previous, "|") && !looks_like_a_row(previous)) {
      const Strings cells = split(previous, "|");
      if (std::ranges::none_of(cells, is_figure_cell))
        begin_part({}, number - 1, previous.data(), previous.data());
    }
    previous = line;
  }
  return parts;
}

class TableImporter {
 public:
  TableImporter(const std::string& source, Inputs& found)
      : found_(found), run_{.source = source, .tool = Tool::table} {}

  void import(const std::vector<TablePart>& parts) {
    const bool alone = found_.runs.empty();
    const bool any_usable = std::ranges::any_of(parts, is_usable);
    only_tables_ = alone && any_usable;
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const TablePart& part = parts[index];
      if (is_usable(part)) {
        TableHeader header = *part.header;
        if (index > 0 && !header.figures[0].explicit_unit && says_gigabits(parts[index - 1].body))
          header.figures[0].unit = "Gb/s";
        read_rows(header, part.body, part.first_line);
        note_columns(header, part.first_line - 1);
      } else if (part.header && ((alone && !any_usable) || has_figures(part))) {
        complain(part.first_line - 1, part.header->problem);
      } else {
        read_strays(part, index == 0 && parts.size() > 1 && is_usable(parts[1]) ? &*parts[1].header : nullptr,
                    index > 0);
      }
    }
    if (unread_ > max_complaints) {
      found_.unreadable.push_back(
          tr("{}: and {} more rows were not read", run_.source, unread_ - max_complaints));
    }
    if (any_usable && alone && run_.measurements.empty() && unread_ == 0)
      run_.gaps.emplace_back(tr("the table has a header and no rows"));
    if (!run_.measurements.empty() || !run_.gaps.empty()) found_.runs.push_back(std::move(run_));
  }

 private:
  static constexpr std::size_t max_complaints = 10;

  static bool is_usable(const TablePart& part) { return part.header && part.header->problem.empty(); }

  static bool has_figures(const TablePart& part) {
    const Strings cells = split(part.body, std::string{part.header->separator, '\n'});
    return std::ranges::any_of(cells,
                               [](const std::string& cell) { return is_figure_cell(plain_cell(cell)); });
  }

  /// A title may give the unit that the header leaves out. One that only gives the rails' rate does not.
  static bool says_gigabits(std::string_view above) {
    for (const std::string unit : {"Gb/s", "Gbps", "Gbit/s"}) {
      for (const char* before : {"nit: ", "nits: ", "nit:", "nit,", " in ", "(", "单位:", "单位: "}) {
        if (contains(above, before + unit)) return true;
      }
    }
    return false;
  }

  void note_columns(const TableHeader& header, std::size_t line) {
    for (const std::string& name : header.other_columns) {
      const std::string text = lower(name);
      if (!header.figures[0].test.empty() && (text.starts_with("gemm") || text.starts_with("hbm") ||
                                              contains(text, "b/s") || contains(text, "flops"))) {
        complain(line, tr("the column '{}' holds figures, and names no test that is known", name));
      }
    }
    if (!header.other_columns.empty())
      add_once(run_.notes, tr("these columns are not read: {}", join_some(header.other_columns)));
  }

  void complain(std::size_t line, const Message& message) {
    if (++unread_ <= max_complaints)
      found_.unreadable.push_back(tr("{}: line {}: {}", run_.source, line, message));
  }

  void read_rows(const TableHeader& header, std::string_view body, std::size_t first_line) {
    std::vector<CsvRow> rows = read_csv(body, header.separator, first_line);
    for (CsvRow& row : rows)
      for (std::string& cell : row.cells) cell = plain_cell(cell);
    RowReader reader(header, rows);
    for (const CsvRow& row : rows) {
      try {
        if (!row.problem.empty()) throw Error(row.problem);
        if (!reader.read(row, run_) && only_tables_ && notes_a_failure(join(row.cells, " "))) {
          throw Error("it reports a failure: {}", trim(join(row.cells, " ")).substr(0, 120));
        }
      } catch (const Error& error) {
        complain(row.line, message_of(error));
      }
    }
  }

  /// Sorting a sheet can put rows above their header, which is `below`.
  void read_strays(const TablePart& part, const TableHeader* below, bool foreign_table) {
    std::string_view rest = part.body;
    const std::string heading = lower(rest.substr(0, rest.find('\n')));
    const bool of_speeds =
        foreign_table && !part.header && contains_any(heading, {"b/s", "bw", "bandwidth", "flops", "带宽"});
    for (std::size_t number = part.first_line; !rest.empty(); ++number) {
      const std::string_view line = take_line(rest);
      if (!only_tables_ && !may_be_of_a_table(line)) continue;
      if (below != nullptr && (looks_like_a_row(line) || fits(*below, line))) {
        read_rows(*below, line, number);
      } else if (looks_like_a_row(line) ||
                 (of_speeds && contains(line, "|") && has_figures({TableHeader{'|'}, number, line}))) {
        complain(number, tr("no header says what this row holds: {}", trim(line).substr(0, 120)));
      } else if (only_tables_ && notes_a_failure(line)) {
        complain(number, tr("it reports a failure: {}", trim(line).substr(0, 120)));
      }
    }
  }

  static bool fits(const TableHeader& header, std::string_view line) {
    const std::vector<CsvRow> rows = read_csv(line, header.separator);
    return header.separator != ' ' && !rows.empty() && rows[0].cells.size() == header.names.size() &&
           split(join(rows[0].cells, "\n"), "\n").size() >= std::min<std::size_t>(3, header.names.size()) &&
           is_figure_cell(plain_cell(rows[0].cells[header.figures[0].position]));
  }

  Inputs& found_;
  Run run_;
  std::size_t unread_ = 0;
  /// The text has no log, whose own reader would see to its errors.
  bool only_tables_ = false;
};

/// A size that comes twice shows a second run. Which rows were that run's is not known, so it gets the worse
/// of each, and no good row can stand in for a bad one.
void separate_repeats(Measurement& sweep) {
  constexpr std::size_t most_runs = 2;
  std::vector<Group> runs;
  for (Group& group : sweep.groups) {
    const double sign = sweep.test.less_is_better() ? -1 : 1;
    std::map<std::uint64_t, std::vector<Point>> by_size;
    for (const Point& point : std::exchange(group.points, {})) by_size[point.bytes].push_back(point);
    std::array<Group, most_runs> both{group, group};
    for (auto& [bytes, points] : by_size) {
      const auto [worst, best] =
          std::ranges::minmax_element(points, {}, [&](const Point& point) { return sign * point.value; });
      both[0].points.push_back(*best);
      if (points.size() > 1) both[1].points.push_back(*worst);
    }
    runs.insert(runs.end(), both.begin(), both.end() - (both[1].points.empty() ? 1 : 0));
  }
  sweep.groups = std::move(runs);
}

}  // namespace

void import_tables(std::string_view text, const std::string& source, Inputs& found) {
  const std::string narrow = narrowed(text.substr(0, text.size() > max_table_bytes ? mib : text.size()));
  // Ctrl-Z is the end-of-file mark that some Windows programs append.
  std::vector<TablePart> parts =
      parts_of(std::string_view(narrow).substr(0, narrow.find_last_not_of("\x1a\n") + 1));
  if (text.size() > max_table_bytes) {
    if (parts.size() > 1) {
      found.unreadable.push_back(
          tr("{}: the table is larger than the limit of {}", source, format_size(max_table_bytes)));
    }
    return;
  }
  if (is_documentation(text, source)) {
    std::erase_if(parts, [](const TablePart& part) { return !part.header || !part.header->problem.empty(); });
  }
  // A table whose header is in another encoding, or lost, gets one message and not one for each row.
  const bool headed =
      std::ranges::any_of(parts, [](const TablePart& part) { return part.header.has_value(); });
  const std::size_t before = found.unreadable.size();
  TableImporter(source, found).import(parts);
  if (headed || !found.runs.empty() || found.unreadable.size() == before) return;
  found.unreadable.resize(before + 1);
  found.unreadable.back() = tr("{}. {}", found.unreadable.back(), missing_header_help(text));
}

namespace {

void move_groups(Measurement& row, std::vector<Group>& whole) {
  for (std::size_t index = 0; index < row.groups.size(); ++index) {
    Group& part = row.groups[index];
    if (!row.item.empty()) {
      whole.push_back(std::move(part));
      continue;
    }
    Group& sweep = whole.at(index);
    sweep.points.insert(sweep.points.end(), part.points.begin(), part.points.end());
    sweep.worsen(part.health, part.reason, part.trouble);
    if (sweep.doubt.empty()) sweep.doubt = part.doubt;
  }
  row.groups.clear();
}

}  // namespace

void join_table_rows(std::vector<Run>& runs) {
  // A run folder's retests bear on its own rows, and must be able to tell them from others.
  std::set<std::string> folders;
  for (const Run& run : runs)
    if (run.attempt > 0) folders.insert(run.retest_of);
  std::map<std::string, Measurement*> first_with;
  for (Run& run : runs) {
    std::string origin = std::to_string(run.attempt);
    for (const std::string& folder : folders) origin += run.source.starts_with(folder) ? "+" : "-";
    for (Measurement& row : run.measurements) {
      if (row.row_key.empty()) continue;
      const auto [entry, first] = first_with.emplace(origin + row.row_key, &row);
      if (!first) move_groups(row, entry->second->groups);
    }
  }
  for (const auto& [key, measurement] : first_with) {
    if (measurement->item.empty()) separate_repeats(*measurement);
  }
  for (Run& run : runs)
    std::erase_if(run.measurements, [](const Measurement& row) { return row.groups.empty(); });
}

}  // namespace shakedown
