#include "analysis/import/table.h"

#include <cmath>

#include "analysis/import/csv.h"
#include "analysis/import/inputs.h"
#include "analysis/import/table_header.h"
#include "lib/collective/collective.h"
#include "lib/core/error.h"
#include "lib/profile/profile.h"

namespace shakedown {
namespace {

/// "47.29 GB/s" as its number and its unit.
std::pair<std::string, std::string> split_unit(const std::string& cell) {
  const std::size_t last_digit = cell.find_last_of("0123456789");
  if (last_digit == std::string::npos) return {cell, ""};
  return {cell.substr(0, last_digit + 1), std::string(trim(cell.substr(last_digit + 1)))};
}

/// Chinese and Japanese input methods type digits, letters and commas in their full-width forms.
std::string narrowed(std::string_view text) {
  std::string narrow;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view next = text.substr(at, 3);
    const bool low = next.starts_with("\xef\xbc") && next.size() == 3 && next > "\xef\xbc\x80";
    const bool high = next.starts_with("\xef\xbd") && next.size() == 3 && next < "\xef\xbd\x9f";
    narrow += low || high
                  ? static_cast<char>((static_cast<unsigned char>(next[2]) & 0x3fU) + (low ? 0x20 : 0x60))
                  : text[at];
    at += low || high ? 2 : 0;
  }
  return narrow;
}

class TableImporter {
 public:
  TableImporter(const TableHeader& header, Run& run) : header_(header), run_(run) {}

  void import(const std::vector<CsvRow>& rows) {
    for (const CsvRow& row : rows) {
      row_ = &row;
      numbers_.learn(split_unit(cell(Column::value)).first);
    }
    for (const CsvRow& row : rows) {
      row_ = &row;
      try {
        if (is_unit_row()) {
          unit_ = join(split(cell(Column::value), "()[]"), "");
        } else if (!is_decoration()) {
          import_row();
        }
      } catch (const Error& error) {
        throw Error("line {}: {}", row.line, error.what());
      }
    }
  }

 private:
  [[nodiscard]] std::string cell(Column column) const {
    const auto position = header_.positions.find(column);
    if (position == header_.positions.end() || position->second >= row_->cells.size()) return "";
    const std::string& text = row_->cells[position->second];
    // A spreadsheet keeps leading zeros by writing ="0016".
    return text.size() > 2 && text.starts_with("=\"") && text.ends_with('"') ? text.substr(2, text.size() - 3)
                                                                             : text;
  }

  /// A row under the header that gives the columns' units.
  [[nodiscard]] bool is_unit_row() const {
    return run_.measurements.empty() && cell(Column::test).empty() && contains(cell(Column::value), "/s") &&
           split_unit(cell(Column::value)).second.empty();
  }

  /// A comment, a Markdown rule, the header again, a spreadsheet's total, or a line of prose.
  [[nodiscard]] bool is_decoration() const {
    const Strings& cells = row_->cells;
    const std::string all = join(cells, "");
    if (all.starts_with('#') || all.find_first_not_of("-=:+`") == std::string::npos) return true;
    if (lower(all) == lower(join(header_.names, ""))) return true;
    if (has(Strings{"total", "sum", "average", "mean"}, lower(cell(Column::test)))) return true;
    const auto filled =
        std::count_if(cells.begin(), cells.end(), [](const std::string& text) { return !text.empty(); });
    const bool figures = all.find_first_of("0123456789") != std::string::npos;
    // A row whose separators went missing is one cell too, but it starts with a test.
    const Strings words = split(join(cells, " "), " \t,;|");
    const bool prose = filled == 1 || (header_.separator == ' ' && !figures);
    return prose && !words.empty() && !has(tabled_tests(), test_named(words[0]));
  }

  static std::string test_named(const std::string& text) {
    std::string name = lower(text);
    std::replace_if(
        name.begin(), name.end(), [](char c) { return c == ' ' || c == '-'; }, '_');
    return is_rdma_test(name) ? name : canonical_test_name(name);
  }

  [[nodiscard]] int count(Column column, std::string_view name, int least) const {
    if (cell(column).empty()) throw Error("'{}' is missing", name);
    const double value = numbers_.read(cell(column));
    if (!(value >= least && value <= 100'000) || value != std::floor(value)) {
      throw Error("{} '{}' is not a count", name, cell(column));
    }
    return static_cast<int>(value);
  }

  [[nodiscard]] Measurement read_case() const {
    Measurement read{.test = test_named(cell(Column::test)),
                     .variant = lower(cell(Column::variant)),
                     .device = cell(Column::device)};
    if (!has(tabled_tests(), read.test)) {
      throw Error("{}", unknown_name_message("test", cell(Column::test), tabled_tests()));
    }
    for (const std::string setting : {"on", "off"}) {
      if (has(Strings{setting, "pxn" + setting}, canonical_test_name(read.variant))) {
        read.variant = "pxn_" + setting;
      }
    }
    if (!cell(Column::pxn).empty()) read.variant = parse_switch(cell(Column::pxn)) ? "pxn_on" : "pxn_off";
    if (!is_rdma_test(read.test)) {
      read.shape = !cell(Column::shape).empty() ? parse_shape(cell(Column::shape))
                                                : Shape{count(Column::nodes, "nodes", 1),
                                                        count(Column::gpus_per_node, "gpus_per_node", 1)};
      if (read.shape.gpus_per_node > 1024) {
        throw Error("{} GPUs per node is beyond the limit of 1024", read.shape.gpus_per_node);
      }
    }
    Group& group = read.groups.emplace_back();
    group.hosts = split(cell(Column::hosts), " ,;");
    for (const Column end : {Column::from, Column::to}) {
      if (!cell(end).empty()) group.hosts.push_back(cell(end));
    }
    return read;
  }

  /// The header, the unit column and the cell itself may each give the unit, and must agree.
  [[nodiscard]] double factor_of(const std::string& test, const std::string& own_unit) const {
    const bool header_says = contains(header_.names[header_.positions.at(Column::value)], "/") ||
                             contains(lower(header_.names[header_.positions.at(Column::value)]), "gb");
    Strings units{own_unit, cell(Column::unit)};
    std::erase(units, "");
    if (!unit_.empty() && (units.empty() || header_says)) units.push_back(unit_);
    if (units.empty()) throw Error("the unit is missing");
    for (const std::string& unit : units) {
      if (unit_factor(unit, test) != unit_factor(units[0], test)) {
        throw Error("the unit is given as both {} and {}", units[0], unit);
      }
    }
    return unit_factor(units[0], test);
  }

  void read_point(const std::string& test, Group& group) const {
    const auto [number, own_unit] = split_unit(cell(Column::value));
    if (number.empty() || has(Strings{"n/a", "na", "#n/a", "-", "null", "none"}, lower(number))) {
      group.worsen(Health::not_run, fmt::format("line {} has no figure", row_->line));
      return;
    }
    Point point{.value = numbers_.read(number)};
    point.value *= factor_of(test, own_unit);
    if (!cell(Column::size).empty()) {
      point.bytes = parse_size(cell(Column::size) + (to_number(cell(Column::size)) ? header_.size_unit : ""));
    }
    if (!cell(Column::wrong).empty() && lower(cell(Column::wrong)) != "n/a") {
      const double wrong = numbers_.read(cell(Column::wrong));
      point.wrong = wrong == 0 ? 0 : wrong >= 1 && wrong < 1e18 ? static_cast<std::uint64_t>(wrong) : 1;
    }
    if (point.wrong.value_or(0) > 0) group.worsen(Health::failed, counted(*point.wrong, "wrong value"));
    if (!std::isfinite(point.value) || point.value < 0 || (point.value == 0 && point.bytes == 0) ||
        (point.value == 0 && unit_of_test(test) == "us")) {
      group.worsen(Health::unreliable,
                   fmt::format("'{}' on line {} is not a measurement", number, row_->line));
      point.value = unknown;
    }
    group.points.push_back(point);
  }

  void import_row() {
    for (std::size_t position = 0; position < row_->cells.size(); ++position) {
      if (row_->cells[position].empty() ||
          (position < header_.names.size() && (position == 0 || !header_.names[position].empty()))) {
        continue;
      }
      throw Error(
          "'{}' stands in no column. If it is the end of a number with a decimal comma, use a point or quote "
          "the number",
          row_->cells[position].substr(0, 64));
    }
    Measurement read = read_case();
    // Rows that differ only in size are one sweep.
    const std::string key =
        join({read.test, read.shape.name(), read.variant, read.device, join(read.groups[0].hosts)}, "\n");
    const auto [sweep, added] = sweeps_.emplace(key, run_.measurements.size());
    if (added || cell(Column::size).empty()) {
      sweep->second = run_.measurements.size();
      run_.measurements.push_back(read);
    }
    Group& group = run_.measurements[sweep->second].groups[0];
    read_point(read.test, group);
    if (!has(Strings{"", "ok", "pass", "passed", "evidence"}, lower(cell(Column::status)))) {
      group.doubt = fmt::format("line {} gives its status as '{}'", row_->line, cell(Column::status));
    }
  }

  const TableHeader& header_;
  Run& run_;
  std::string unit_ = header_.unit;
  NumberReader numbers_;
  const CsvRow* row_ = nullptr;
  std::map<std::string, std::size_t> sweeps_;
};

}  // namespace

std::vector<Run> import_table(std::string_view text, const std::string& source) {
  try {
    const std::string narrow = narrowed(text.substr(0, max_table_bytes));
    const std::optional<TableHeader> header = find_table_header(narrow);
    if (!header) return {};
    if (text.size() > max_table_bytes) {
      throw Error("the table is larger than the limit of {}", format_size(max_table_bytes));
    }
    Run run{.source = source, .program = "table"};
    // Ctrl-Z is the end-of-file mark that some Windows programs append.
    TableImporter(*header, run)
        .import(
            read_csv(header->body.substr(0, header->body.find('\x1a')), header->separator, header->line + 1));
    if (run.measurements.empty()) run.gaps.emplace_back("the table has a header and no rows");
    return {run};
  } catch (const Error& error) {
    throw Error("{}: {}", source, error.what());
  }
}

}  // namespace shakedown
