#include "analysis/import/tables/racks.h"

#include "analysis/import/tables/cells.h"
#include "analysis/import/tables/csv.h"
#include "analysis/import/tables/header.h"
#include "lib/core/error.h"
#include "lib/core/files/text_file.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

struct RackColumns {
  char separator = ',';
  std::size_t host = 0;
  std::size_t rack = 0;
  std::size_t count = 0;
};

bool is_a_column_of_racks(const std::string& name) {
  return has(Strings{"rack", "racks", "rackname", "rackid", "机柜", "机架"},
             join(split(lower(name), " _-"), ""));
}

std::optional<RackColumns> rack_columns_in(std::string_view line) {
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    for (CsvRow& row : read_csv(line, separator)) {
      for (std::string& cell : row.cells) cell = plain_cell(cell);
      const auto place_of = [&](auto test) {
        return static_cast<std::size_t>(std::ranges::find_if(row.cells, test) - row.cells.begin());
      };
      const RackColumns columns{separator, place_of(is_a_column_of_hosts), place_of(is_a_column_of_racks),
                                row.cells.size()};
      if (std::max(columns.host, columns.rack) < columns.count) return columns;
    }
  }
  return std::nullopt;
}

/// An inventory may spell a name in another case, or with its domain. An address has no domain.
std::string bare_host(const std::string& name) {
  const bool is_an_address = name.find_first_not_of("0123456789.") == std::string::npos;
  return lower(is_an_address ? name : name.substr(0, name.find('.')));
}

class RackTable {
 public:
  explicit RackTable(const Inputs& inputs) : measured_(inputs.measured) {
    for (const std::string& host : measured_) by_bare_name_[bare_host(host)].push_back(host);
  }

  void add(const CsvRow& row, const RackColumns& columns) {
    if (!row.problem.empty()) throw Error(row.problem);
    const auto cell = [&](std::size_t at) { return at < row.cells.size() ? plain_cell(row.cells[at]) : ""; };
    const std::string hosts = cell(columns.host);
    const std::string rack = cell(columns.rack);
    const bool is_a_rule = !hosts.empty() && hosts.find_first_not_of("-:=") == std::string::npos;
    if (is_a_rule || row.cells[0].starts_with('#') ||
        (is_a_column_of_hosts(hosts) && is_a_column_of_racks(rack)))
      return;
    if (hosts.empty() || rack.empty()) throw Error("the row needs both a host and a rack");
    if (!std::all_of(
            row.cells.begin() + std::min(std::ssize(row.cells), static_cast<std::ptrdiff_t>(columns.count)),
            row.cells.end(), std::mem_fn(&std::string::empty)))
      throw Error("the row has more cells than the header");
    if (!is_utf8(rack)) throw Error("the rack's name is not valid UTF-8. Save the file as UTF-8");
    const std::string& spelling = spellings_.try_emplace(lower(rack), rack).first->second;
    for (const std::string& name : expand_hosts(hosts)) {
      if (++count_ > max_listed_hosts) throw Error("more than the limit of {} hosts", max_listed_hosts);
      const Strings& alike = measured_.contains(name) ? Strings{name} : by_bare_name_[bare_host(name)];
      if (alike.size() != 1) continue;
      if (const std::string& known = racks.try_emplace(alike[0], spelling).first->second; known != spelling)
        throw Error("{} is in {} here, and in {} above", name, rack, known);
    }
  }

  Racks racks;

 private:
  const std::set<std::string>& measured_;
  std::map<std::string, Strings> by_bare_name_;
  std::map<std::string, std::string> spellings_;
  std::size_t count_ = 0;
};

}  // namespace

Racks read_racks(const Path& file, const Inputs& inputs) {
  const std::string whole = narrowed(unfenced(read_text_file(file, max_config_bytes)));
  std::string_view text = whole;
  std::optional<RackColumns> columns;
  std::size_t line = 1;
  for (; !text.empty() && !columns; ++line) columns = rack_columns_in(take_line(text));
  if (!columns) throw Error("{}: there is no header with the columns host and rack", file.string());

  RackTable table(inputs);
  for (const CsvRow& row : read_csv(text, columns->separator, line)) {
    try {
      table.add(row, *columns);
    } catch (const Error& error) {
      throw Error("{}:{}: {}", file.string(), row.line, message_of(error));
    }
  }
  if (table.racks.empty()) throw Error("{} names none of the hosts that were measured", file.string());
  return table.racks;
}

}  // namespace shakedown
