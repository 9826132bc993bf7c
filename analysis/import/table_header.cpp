#include "analysis/import/table_header.h"

#include <cctype>

#include "analysis/import/csv.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

std::string size_unit_in(const std::string& name) {
  const Strings words = split(lower(name), " _()[]");
  const bool sized = words.size() == 2 && words[0] == "size" &&
                     has(Strings{"b", "kb", "kib", "mb", "mib", "gb", "gib"}, words[1]);
  return sized ? words[1] : "";
}

std::optional<Column> column_named(const std::string& name) {
  static const std::map<std::string, Column> columns{{"collective", Column::test},
                                                     {"test", Column::test},
                                                     {"operation", Column::test},
                                                     {"nodes", Column::nodes},
                                                     {"numnodes", Column::nodes},
                                                     {"gpuspernode", Column::gpus_per_node},
                                                     {"gpusnode", Column::gpus_per_node},
                                                     {"shape", Column::shape},
                                                     {"value", Column::value},
                                                     {"unit", Column::unit},
                                                     {"units", Column::unit},
                                                     {"bytes", Column::size},
                                                     {"size", Column::size},
                                                     {"variant", Column::variant},
                                                     {"pxn", Column::pxn},
                                                     {"hosts", Column::hosts},
                                                     {"from", Column::from},
                                                     {"to", Column::to},
                                                     {"device", Column::device},
                                                     {"wrong", Column::wrong},
                                                     {"status", Column::status}};
  std::string bare = lower(name);
  std::erase_if(bare, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; });
  if (bare.starts_with("busbw") || bare.starts_with("busbandwidth")) return Column::value;
  if (!size_unit_in(name).empty()) return Column::size;
  const auto found = columns.find(bare);
  return found == columns.end() ? std::nullopt : std::optional(found->second);
}

/// "busbw (Gb/s)" names its unit exactly. In "busbw_gb_s", or with the case changed throughout, it is GB/s.
std::string unit_in_name(const std::string& name) {
  if (!lower(name).starts_with("bus")) return "";
  for (const char* unit : {"Gb/s", "Gbps", "Gbit/s", "GiB/s", "MiB/s", "MB/s"}) {
    if (contains(name, unit)) return unit;
  }
  std::string rest = lower(name);
  std::erase_if(rest, [](char c) { return std::isalpha(static_cast<unsigned char>(c)) == 0; });
  rest.erase(0, rest.starts_with("busbw") ? 5 : 12);
  if (rest.empty() || rest == "gbs" || rest == "gbsec" || contains(name, "GBps")) return "GB/s";
  throw Error("the unit of the column '{}' is unclear; name it busbw_gb_s, or write it like 'busbw (Gb/s)'",
              name);
}

std::optional<TableHeader> as_header(std::string_view line, char separator) {
  if (std::count(line.begin(), line.end(), '"') % 2 != 0 || line.size() > 4000) return std::nullopt;
  std::vector<CsvRow> rows;
  try {
    rows = read_csv(line, separator);
  } catch (const Error&) {
    return std::nullopt;  // A title may hold any quotes.
  }
  if (rows.empty()) return std::nullopt;
  TableHeader header{.separator = separator, .names = rows[0].cells};
  std::string repeated;
  for (std::size_t position = 0; position < header.names.size(); ++position) {
    const std::optional<Column> column = column_named(header.names[position]);
    if (column && !header.positions.emplace(*column, position).second) repeated = header.names[position];
  }
  // Prose has many words that are also column names, so blanks alone must separate a complete header.
  const bool complete = header.positions.contains(Column::test) && header.positions.contains(Column::value);
  if (header.positions.size() < 3 ||
      (separator == ' ' && (!complete || header.positions.size() < header.names.size()))) {
    return std::nullopt;
  }
  if (!repeated.empty()) throw Error("the header has two columns like '{}'", repeated);
  if (!header.positions.contains(Column::test)) {
    throw Error("the header has no column 'collective' or 'test'");
  }
  if (!complete) throw Error("the header has no column 'busbw_gb_s' or 'value'");
  header.unit = unit_in_name(header.names[header.positions.at(Column::value)]);
  if (header.positions.contains(Column::size)) {
    header.size_unit = size_unit_in(header.names[header.positions.at(Column::size)]);
  }
  return header;
}

}  // namespace

std::optional<TableHeader> find_table_header(std::string_view text) {
  constexpr std::size_t max_lines_above = 100;
  for (std::size_t number = 1; number <= max_lines_above && !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    for (const char separator : {',', ';', '\t', '|', ' '}) {
      std::optional<TableHeader> header = as_header(line, separator);
      if (!header) continue;
      header->line = number;
      header->body = text;
      return header;
    }
  }
  return std::nullopt;
}

}  // namespace shakedown
