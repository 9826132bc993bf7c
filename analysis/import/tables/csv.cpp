#include "analysis/import/tables/csv.h"

#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// Reads up to the closing quote and returns the position after it. With none: nothing, and `cell` is kept.
std::optional<std::size_t> read_quoted(std::string_view text, std::size_t at, std::string& cell) {
  std::string quoted;
  for (; at < text.size(); ++at) {
    if (text[at] == '"' && text.substr(at + 1, 1) != "\"") {
      cell += quoted;
      return at + 1;
    }
    if (text[at] == '"') ++at;
    quoted += text[at];
  }
  return std::nullopt;
}

/// The length of "01-04,07]" at the start of `text`; 0 if there is no such thing.
std::size_t range_length(std::string_view text) {
  const std::size_t end = text.find_first_not_of("0123456789-,");
  return end != std::string_view::npos && text[end] == ']' ? end + 1 : 0;
}

/// Without the marks that group digits and can be nothing else, and with an ASCII minus.
std::string without_grouping(std::string_view cell) {
  std::string text(trim(cell));
  if (text.starts_with("−")) text.replace(0, 3, "-");
  if (text.starts_with('\'')) text.erase(0, 1);
  for (std::size_t at = 1; at + 3 < text.size(); ++at) {
    const std::size_t run = std::min(text.find_first_not_of("0123456789", at + 1), text.size()) - at - 1;
    if ((text[at] == ' ' || text[at] == '\'') && run == 3) text.erase(at, 1);
  }
  return text;
}

/// The value if `decimal` is the decimal mark and the other mark, if it is there at all, groups thousands.
std::optional<double> read_with(std::string text, char decimal) {
  const char grouping = decimal == '.' ? ',' : '.';
  const std::size_t whole_end = std::min(text.find(decimal), text.size());
  if (const std::size_t first = text.find(grouping); first != std::string::npos) {
    if (first == 0 || first > 3 || first > whole_end || text[0] == '0' || (whole_end - first) % 4 != 0) {
      return std::nullopt;
    }
    for (std::size_t at = first; at < text.size(); ++at) {
      if ((text[at] == grouping) != (at < whole_end && (at - first) % 4 == 0)) return std::nullopt;
    }
    std::erase(text, grouping);
  }
  std::ranges::replace(text, decimal, '.');
  return to_number(text);
}

}  // namespace

std::vector<CsvRow> read_csv(std::string_view text, char separator, std::size_t first_line) {
  constexpr std::size_t max_cells = 4096;
  std::vector<CsvRow> rows;
  std::size_t line = first_line;
  CsvRow row{line, {}};
  std::string cell;
  for (std::size_t at = 0; at <= text.size();) {
    const char c = at < text.size() ? text[at] : '\n';
    ++at;
    if (c == '"' && cell.size() < 64 && trim(cell).empty()) {
      const std::size_t end = read_quoted(text, at, cell).value_or(at);
      if (end == at) row.problem = tr("a quote is never closed");
      line += static_cast<std::size_t>(std::count(text.begin() + at, text.begin() + end, '\n'));
      at = end;
    } else if (c == '[') {
      const std::size_t length = range_length(text.substr(at));
      cell += text.substr(at - 1, length + 1);
      at += length;
    } else if (c == '\n' || c == separator || (separator == ' ' && c == '\t')) {
      if (separator != ' ' || !cell.empty()) row.cells.emplace_back(trim(cell));
      cell.clear();
    } else {
      cell += c;
    }
    if (row.cells.size() > max_cells) {
      row.problem = tr("more than the limit of {} columns", max_cells);
      row.cells.pop_back();
    }
    if (c != '\n') continue;
    if (!row.problem.empty() ||
        std::ranges::any_of(row.cells, [](const std::string& filled) { return !filled.empty(); })) {
      rows.push_back(std::move(row));
    }
    row = {++line, {}};
  }
  return rows;
}

void NumberReader::learn(std::string_view cell) {
  const std::string text = without_grouping(cell.substr(0, 64));
  const bool by_point = read_with(text, '.').has_value();
  const bool by_comma = read_with(text, ',').has_value();
  decimal_points_ = decimal_points_ || (by_point && !by_comma);
  decimal_commas_ = decimal_commas_ || (by_comma && !by_point);
}

double NumberReader::read(std::string_view cell) const {
  const std::string text = cell.size() > 64 ? "" : without_grouping(cell);
  const std::optional<double> by_point = read_with(text, '.');
  const std::optional<double> by_comma = read_with(text, ',');
  if (!by_point && !by_comma) throw Error("'{}' is not a number", cell.substr(0, 64));
  if (!by_point || !by_comma) return by_point ? *by_point : *by_comma;
  if (text.find_first_of(".,") == std::string::npos) return *by_point;
  if (decimal_commas_ != decimal_points_) return decimal_points_ ? *by_point : *by_comma;
  // With no sign of commas anywhere, a point is a decimal point.
  if (!decimal_commas_ && !contains(text, ",")) return *by_point;
  throw Error("'{}' could be {} or {}; write it with a decimal point and no thousands separator", cell,
              *by_point, *by_comma);
}

}  // namespace shakedown
