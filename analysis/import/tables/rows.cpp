#include "analysis/import/tables/rows.h"

#include <cmath>

#include "analysis/import/host_names.h"
#include "analysis/import/tables/cells.h"
#include "lib/core/error.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

bool is_total(const std::string& cell) {
  return has(Strings{"total", "sum", "average", "avg", "mean", "合计", "总计", "平均", "平均值"},
             lower(cell));
}

bool is_good_status(const std::string& cell) {
  std::string status = lower(cell);
  for (const std::string_view tick : {"✅", "✓", "✔"}) {
    if (status.starts_with(tick)) status = trim(status.substr(tick.size()));
  }
  return has(Strings{"", "ok", "pass", "passed", "evidence", "success", "completed", "yes", "true", "通过",
                     "正常", "合格", "成功"},
             status);
}

/// "#N/A" is what a spreadsheet shows for an error, and "#3" a number.
bool is_comment(const std::string& cell) {
  return cell.starts_with('#') && !cell.ends_with('!') && !cell.ends_with('?') && lower(cell) != "#n/a" &&
         !to_unsigned(cell.substr(1));
}

/// A name that is a placeholder could be any host's, and is left out.
Strings hosts_in(std::string cell) {
  for (const std::string_view joint : {"、", "+", "<->", "->", "↔", "→"}) {
    for (std::size_t at = cell.find(joint); at != std::string::npos; at = cell.find(joint, at)) {
      cell.replace(at, joint.size(), joint.size(), ' ');
    }
  }
  Strings hosts = expand_hosts(cell);
  std::erase_if(hosts, is_placeholder);
  return hosts;
}

/// Keeps each name once, and returns one that came again; empty if none did.
std::string drop_repeats(Strings& hosts) {
  std::set<std::string> seen;
  std::string repeated;
  Strings distinct;
  for (const std::string& host : hosts)
    seen.insert(host).second ? distinct.push_back(host) : void(repeated = host);
  hosts = distinct;
  return repeated;
}

/// Like "gpu07", "n[1-2]" or "10.0.0.7", as opposed to the words or the date of a note.
bool looks_like_a_host(const std::string& word) {
  const bool address = std::ranges::count(word, '.') == 3;
  return word.find_first_of("0123456789") != std::string::npos && !contains_any(word, {":", "/", "(", "#"}) &&
         (address || std::isalpha(static_cast<unsigned char>(word[0])) != 0 ||
          word.find_first_not_of("0123456789") == std::string::npos);
}

std::size_t hosts_in_one_run(const Measurement& read) {
  if (read.test.is(Scope::node) || read.variant == "loopback") return 1;
  return read.test.is(Scope::rdma) ? 2 : static_cast<std::size_t>(read.shape.nodes);
}

}  // namespace

RowReader::RowReader(const TableHeader& header, const std::vector<CsvRow>& rows) : header_(header) {
  for (const CsvRow& row : rows) {
    row_ = &row;
    if (is_figure_cell(cell(header.figures[0].position)) && !cell(Column::hosts).empty() &&
        !is_total(cell(Column::hosts))) {
      named_by_words_ =
          named_by_words_ || cell(Column::hosts).find_first_of("0123456789") == std::string::npos;
    }
    for (const Figures& column : header.figures) numbers_.learn(split_unit(cell(column.position)).first);
  }
}

const std::string& RowReader::cell(std::size_t position) const {
  static const std::string none;
  return position < row_->cells.size() ? row_->cells[position] : none;
}

const std::string& RowReader::cell(Column column) const {
  const auto position = header_.positions.find(column);
  return cell(position == header_.positions.end() ? row_->cells.size() : position->second);
}

bool RowReader::names_hosts() const {
  return std::ranges::any_of(
             std::array{Column::hosts, Column::from, Column::to},
             [&](Column column) {
               const Strings words = split(cell(column), " ,;+");
               if (words.empty() || is_total(cell(column)) || is_placeholder(cell(column))) return false;
               // A note stands in the first column, or spreads over several where blanks separate them.
               if (header_.separator != ' ' && cell(0).empty()) return true;
               const bool prose = header_.separator == ' ' && row_->cells.size() > header_.names.size();
               return !prose && (std::ranges::all_of(words, looks_like_a_host) ||
                                 (named_by_words_ && split(join(row_->cells, " "), " -").size() == 1 &&
                                  !words[0].ends_with(':')));
             }) &&
         !is_comment(cell(0));
}

/// Anything with a test, a figure or a host is, and so is a full row with neither: both may be misspelt.
bool RowReader::is_a_result() const {
  const Strings& cells = row_->cells;
  const auto filled = std::ranges::count_if(
      cells, [](const std::string& text) { return text.find_first_not_of("-=:+`") != std::string::npos; });
  const bool full = header_.separator != ' ' && filled >= 3 && cells.size() == header_.names.size() &&
                    !is_comment(cells[0]);
  const bool short_row = header_.separator != ' ' && filled >= 2 && !is_comment(cells[0]) &&
                         std::ranges::any_of(cells, is_figure_cell);
  return full || short_row || names_hosts() || !test_in_cell(cell(Column::test)).empty() ||
         looks_like_a_row(join(cells, filled > 1 ? "," : "")) ||
         std::ranges::any_of(header_.figures, [&](const Figures& column) {
           return is_figure_cell(cell(column.position)) &&
                  (header_.separator != ' ' || cells.size() == header_.names.size());
         });
}

void RowReader::refuse_stray_cells() const {
  if (is_comment(cell(0))) throw Error("a result is commented out; delete the row, or the '#'");
  for (std::size_t position = 0; position < row_->cells.size(); ++position) {
    if (cell(position).empty() ||
        (position < header_.names.size() && (position == 0 || !header_.names[position].empty())))
      continue;
    throw Error(
        "'{}' stands in no column. If it is the end of a number with a decimal comma, use a point or quote "
        "the number",
        cell(position).substr(0, 64));
  }
}

int RowReader::count(Column column, std::string_view name) const {
  if (cell(column).empty()) throw Error("'{}' is missing", name);
  const double value = numbers_.read(cell(column));
  if (!(value >= 1 && value <= 100'000) || value != std::floor(value)) {
    throw Error("{} '{}' is not a count", name, cell(column));
  }
  return static_cast<int>(value);
}

Shape RowReader::shape() const {
  std::string text = cell(Column::shape);
  for (const std::string_view times : {"×", "*"}) {
    if (const std::size_t at = text.find(times); at != std::string::npos) text.replace(at, times.size(), "x");
  }
  if (!text.empty()) return parse_shape(text);
  const Shape read{count(Column::nodes, "nodes"), count(Column::gpus_per_node, "gpus_per_node")};
  if (read.gpus_per_node > 1024)
    throw Error("{} GPUs per node is beyond the limit of 1024", read.gpus_per_node);
  return read;
}

std::string RowReader::variant() const {
  if (const std::string& pxn = cell(Column::pxn); !pxn.empty()) {
    return pxn.starts_with("开") || (!pxn.starts_with("关") && parse_switch(pxn)) ? "pxn_on" : "pxn_off";
  }
  const std::string bare = canonical_test_name(cell(Column::variant));
  if (has(Strings{"", "default", "none", "n/a", "standard", "normal", "baseline", "onerail", "默认"}, bare))
    return "";
  for (const std::string name : {"pxn_on", "pxn_off", "loopback", "all_rails", "cross_rail"}) {
    if (bare == canonical_test_name(name) || "pxn_" + bare == name) return name;
  }
  return lower(cell(Column::variant));
}

/// Gives it its groups, with their hosts.
void RowReader::place(Measurement& read) {
  constexpr std::size_t max_hosts_named = 2'000'000;
  Group group;
  if (!cell(Column::hosts).empty() && !is_total(cell(Column::hosts)))
    group.hosts = hosts_in(cell(Column::hosts));
  hosts_named_ += group.hosts.size();
  if (hosts_named_ > max_hosts_named)
    throw Error("the rows name more than the limit of {} hosts", max_hosts_named);
  const Strings ends{cell(Column::from), cell(Column::to)};
  const bool loop = ends[0] == ends[1] && (!is_placeholder(ends[0]) || ends[0] == "localhost");
  if (loop && read.test.is(Scope::rdma) && read.variant.empty()) read.variant = "loopback";
  if (group.hosts.empty()) {
    std::ranges::copy_if(ends, std::back_inserter(group.hosts.edit()),
                         [](const std::string& end) { return !is_placeholder(end); });
  }
  const bool of_node = read.test.is(Scope::node);
  if (of_node && !read.device.empty()) {
    group.endpoints = {(to_unsigned(read.device) ? "GPU " : "") + read.device};
    read.device.clear();
  }
  const std::size_t nodes = hosts_in_one_run(read);
  const bool from_list = !cell(Column::hosts).empty();
  // A list with a name for each rank has them all, and RDMA may run between two ports of one host.
  if (from_list || !read.test.is(Scope::rdma)) {
    const std::string twice = drop_repeats(group.hosts.edit());
    if (!twice.empty() && group.hosts.size() < nodes)
      group.doubt = tr("line {} names {} twice, where such a run has {} hosts", row_->line, twice, nodes);
  }
  if (nodes == 1 && from_list && !group.hosts.empty()) {
    for (const std::string& host : std::exchange(group.hosts, {}))
      read.groups.emplace_back(group).hosts = {host};
    return;
  }
  if (!loop && (group.hosts.size() > nodes ||
                (!from_list && contains(ends[0] + ends[1], "[") && expand_hosts(join(ends)).size() > 2 &&
                 !contains(join(ends, ""), " ")))) {
    group.doubt = tr("line {} names more hosts than the {} that one such run has", row_->line, nodes);
  }
  read.groups = {group};
}

/// The header, the unit column and the cell itself may each give the unit, and must agree.
double RowReader::factor_of(const Figures& column, const Test& test, const std::string& own_unit) const {
  Strings units{own_unit, cell(Column::unit)};
  std::erase(units, "");
  const std::string& usual = unit_.empty() ? column.unit : unit_;
  if (!usual.empty() && (units.empty() || column.explicit_unit)) units.push_back(usual);
  if (column.explicit_unit && !column.unit.empty()) units.push_back(column.unit);
  if (units.empty() && test.is(Scope::node)) return 1;
  if (units.empty()) throw Error("the unit is missing");
  for (const std::string& unit : units) {
    if (test.unit_factor(unit) != test.unit_factor(units[0])) {
      throw Error("the unit is given as both {} and {}", units[0], unit);
    }
  }
  return test.unit_factor(units[0]);
}

void RowReader::read_point(const Figures& column, const Test& test, Group& group) const {
  const auto [number, own_unit] = split_unit(cell(column.position));
  if (!is_good_status(cell(Column::status))) {
    group.doubt = tr("line {} gives its status as '{}'", row_->line, cell(Column::status));
  }
  if (!cell(Column::wrong).empty() && lower(cell(Column::wrong)) != "n/a") {
    const double wrong = numbers_.read(cell(Column::wrong));
    group.points.emplace_back().wrong = wrong == 0                   ? 0
                                        : wrong >= 1 && wrong < 1e18 ? static_cast<std::uint64_t>(wrong)
                                                                     : 1;
    if (wrong != 0)
      group.worsen(Health::failed, wrong_values(*group.points[0].wrong), FailureKind::wrong_data);
  }
  if (number.empty() || has(Strings{"n/a", "na", "#n/a", "-", "null", "none"}, lower(number))) {
    group.points.clear();
    return group.worsen(Health::not_run, tr("line {} has no figure", row_->line));
  }
  group.points.resize(1);
  Point& point = group.points[0];
  point.value = numbers_.read(number) * factor_of(column, test, own_unit);
  const bool of_node = test.is(Scope::node);
  if (!cell(Column::size).empty() && !of_node) {
    point.bytes = parse_size(cell(Column::size) + (to_number(cell(Column::size)) ? header_.size_unit : ""));
  }
  const bool needs_more = !of_node && (point.bytes == 0 || test->unit == "us");
  // Far beyond any GPU, as when MB/s or GFLOPS are typed without their unit.
  constexpr double beyond_any_node = 50'000;
  const bool impossible =
      of_node && point.value > beyond_any_node && has(Strings{"GB/s", "TFLOPS", "TOPS"}, test->unit);
  if (impossible || !std::isfinite(point.value) || point.value < 0 || (point.value == 0 && needs_more)) {
    group.worsen(Health::unreliable, tr("'{}' on line {} is not a measurement", number, row_->line));
    point.value = unknown;
  }
}

/// A node's figures are one measurement with a group for each row. Other rows are one sweep if they differ
/// only in their size and their figures.
std::string RowReader::key_of(const Measurement& read) const {
  if (!read.item.empty()) return read.test.name() + "\n" + read.variant;
  if (cell(Column::size).empty()) return "";
  Strings parts{read.test.name(),    read.shape.name(),  read.variant,     read.device,
                cell(Column::hosts), cell(Column::from), cell(Column::to), to_text(read.settings)};
  for (const std::size_t position : header_.labels) {
    if (!is_figure_cell(cell(position)) || cell(position).find_first_of(".,") == std::string::npos)
      parts.push_back(cell(position));
  }
  return join(parts, "\n");
}

Measurement RowReader::read_figure(const Figures& column) {
  Measurement read{.test = column.test.empty() ? test_in_cell(cell(Column::test)) : column.test,
                   .device = cell(Column::device)};
  if (cell(Column::test).empty() && read.test.is(Role::unnamed)) throw Error("the test is missing");
  if (read.test.is(Role::unnamed)) {
    Strings near = names_of(tabled_tests());
    near.insert(near.end(), {"gemm_bf16", "hbm_read"});
    throw Error("{}, and the other figures of node_check",
                unknown_name_message("test", cell(Column::test), near));
  }
  read.variant = variant();
  if (!cell(Column::algorithm).empty()) read.settings["NCCL_ALGO"] = cell(Column::algorithm);
  if (read.variant == "ring") read.settings["NCCL_ALGO"] = std::exchange(read.variant, "");
  if (has(Strings{"default", "auto", "-"}, lower(cell(Column::algorithm)))) read.settings.erase("NCCL_ALGO");
  if (!cell(Column::nvls).empty() && !parse_switch(cell(Column::nvls)))
    read.settings["NCCL_NVLS_ENABLE"] = "0";
  read.item = read.test->item;
  if (read.test.is(Scope::collective)) read.shape = shape();
  if (read.test.is(Scope::collective) && (read.shape.nodes == 1 || read.shape.gpus_per_node == 1) &&
      read.variant.starts_with("pxn_")) {
    read.also_covers = {read.variant == "pxn_on" ? "pxn_off" : "pxn_on"};
  }
  place(read);
  for (Group& group : read.groups) read_point(column, read.test, group);
  read.row_key = key_of(read);
  return read;
}

bool RowReader::read(const CsvRow& row, Run& run) {
  row_ = &row;
  const std::string& first_figure = cell(header_.figures[0].position);
  if (cell(Column::test).empty() && contains(first_figure, "/s") && split_unit(first_figure).second.empty()) {
    unit_ = join(split(first_figure, "()[]"), "");
    return true;
  }
  if (!is_a_result()) return false;
  if (is_total(cell(Column::test)) || (is_total(cell(0)) && test_in_cell(cell(Column::test)).empty())) {
    run.notes.push_back(tr("line {} is a total, and is not judged", row.line));
    return true;
  }
  refuse_stray_cells();
  std::vector<Measurement> read;
  for (const Figures& column : header_.figures) read.push_back(read_figure(column));
  std::ranges::move(read, std::back_inserter(run.measurements));
  return true;
}

}  // namespace shakedown
