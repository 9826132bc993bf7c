#include "analysis/import/tables/header.h"

#include <cctype>

#include "analysis/import/tables/cells.h"
#include "analysis/import/tables/csv.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

/// In lower case, with no blanks or punctuation. Chinese stays.
std::string bare_name(std::string_view name) {
  std::string bare = lower(name);
  std::erase_if(bare, [](char c) {
    return static_cast<unsigned char>(c) < 0x80 && std::isalnum(static_cast<unsigned char>(c)) == 0;
  });
  return bare;
}

/// "size (MB)" as "size" and "MB".
std::pair<std::string, std::string> split_bracket(const std::string& name) {
  const std::size_t open = name.find_first_of("([");
  if (open == std::string::npos || open == 0) return {name, ""};
  return {std::string(trim(name.substr(0, open))), join(split(name.substr(open), "()[]"), "")};
}

std::string size_unit_in(const std::string& name) {
  const Strings words = split(lower(name), " _()[]");
  const bool sized =
      words.size() >= 2 &&
      has(Strings{"size", "大小", "消息大小", "数据大小", "数据量"}, words[words.size() - 2]) &&
      has(Strings{"b", "kb", "kib", "mb", "mib", "gb", "gib"}, words.back());
  return sized ? words.back() : "";
}

bool names_bus_bandwidth(const std::string& bare) {
  return bare.starts_with("busbw") || bare.starts_with("busbandwidth") || bare.starts_with("总线带宽");
}

std::optional<Column> column_named(const std::string& name) {
  static const std::map<std::string, Column> columns = [] {
    std::map<std::string, Column> named;
    using enum Column;
    for (const auto& [column, names] : std::map<Column, const char*>{
             {test,
              "collective test operation metric 集合通信 集合操作 集合通信操作 通信操作 通信类型 通信原语 "
              "测试 测试项 测试项目 测试名称 测试类型 操作 算子 指标"},
             {nodes, "nodes numnodes 节点数 节点数量 机器数 主机数"},
             {gpus_per_node,
              "gpuspernode gpusnode 每节点gpu 每节点gpu数 每节点gpu数量 每节点卡数 单节点gpu数 单机卡数 "
              "每机卡数 每台gpu数 gpu节点"},
             {shape, "shape 规模 形状 拓扑"},
             {value, "value 数值 值 测量值 实测值 实测"},
             {unit, "unit units 单位"},
             {size, "bytes size msgsize messagesize 大小 消息大小 数据大小 数据量 字节数"},
             {variant, "variant 变体"},
             {pxn, "pxn"},
             {algorithm, "algo algorithm ncclalgo 算法"},
             {nvls, "nvls ncclnvlsenable"},
             {hosts,
              "hosts host hostname hostnames node nodelist 主机 主机名 主机列表 节点 节点名 节点名称 "
              "节点列表 机器"},
             {from,
              "from host1 hosta node1 nodea client source src sender 源 源主机 源节点 发送端 发送方 发起端 "
              "客户端"},
             {to,
              "to host2 hostb node2 nodeb server target destination dst receiver 目标 目标主机 目标节点 目的 "
              "目的主机 目的节点 接收端 接收方 服务端 服务器"},
             {device, "device hca nic rail 设备 网卡"},
             {wrong, "wrong errors 错误数"},
             {status, "status 状态"}}) {
      for (const std::string& word : split(names, " ")) named[word] = column;
    }
    return named;
  }();
  if (names_bus_bandwidth(bare_name(name))) return Column::value;
  if (!size_unit_in(name).empty()) return Column::size;
  const auto found = columns.find(bare_name(split_bracket(name).first));
  return found == columns.end() ? std::nullopt : std::optional(found->second);
}

/// Names that stand for a column only if no other does: "bandwidth" beside "busbw" is the algorithm's.
std::optional<Column> column_perhaps_named(const std::string& name) {
  const std::string bare = bare_name(split_bracket(name).first);
  if (has(Strings{"bandwidth", "bw", "latency", "带宽", "延迟", "时延"}, bare)) return Column::value;
  if (has(Strings{"gpu", "gpuid", "gpuindex", "gpu编号", "卡号"}, bare)) return Column::device;
  return has(Strings{"result", "verdict", "pass", "passed", "结果", "结论"}, bare)
             ? std::optional(Column::status)
             : std::nullopt;
}

/// Whether its cells differ from one size of a sweep to the next.
bool varies_within_a_run(const std::string& name) {
  const std::string bare = bare_name(name);
  const Strings parts = split(
      "time bw bandwidth lat count element iter rate min max std note comment remark error limit threshold "
      "时 带宽 延迟 备注 序号 次数",
      " ");
  return has(Strings{"", "no", "row", "index"}, bare) ||
         std::ranges::any_of(parts, [&](const std::string& part) { return contains(bare, part); });
}

/// "busbw (Gb/s)" and "busbw_Gb_s" name gigabits. In "busbw_gb_s", or all in one case, it is GB/s.
std::string unit_in_name(const std::string& name) {
  const std::string bare = bare_name(name);
  if (!names_bus_bandwidth(bare)) return split_bracket(name).second;
  std::string spelt = name;
  std::ranges::replace_if(
      spelt, [](char c) { return c == '_' || c == ' ' || c == '-' || c == '.'; }, '/');
  for (const char* unit : {"Gb/s", "Gbps", "Gbit/s", "GiB/s", "MiB/s", "MB/s"}) {
    if (contains(spelt, unit)) return unit;
  }
  const std::string rest = bare.substr(bare.starts_with("busbw") ? 5 : 12);
  if (rest.empty() || ((rest == "gbs" || rest == "gbsec") && !contains(name, "Gbs")) ||
      contains(name, "GBps"))
    return "GB/s";
  throw Error("the unit of the column '{}' is unclear; name it busbw_gb_s, or write it like 'busbw (Gb/s)'",
              name);
}

void place_columns(TableHeader& header) {
  std::vector<std::size_t> others;
  for (std::size_t position = 0; position < header.names.size(); ++position) {
    const std::string& name = header.names[position];
    const std::optional<Column> column = column_named(name);
    if (!column) {
      others.push_back(position);
      continue;
    }
    const auto [first, added] = header.positions.emplace(*column, position);
    // A second name for the same thing, such as "source" beside "from", is some other column.
    if (!added && (*column == Column::value || bare_name(name) == bare_name(header.names[first->second]))) {
      header.problem = tr("the header has two columns like '{}'", name);
    } else if (!added) {
      others.push_back(position);
    }
  }
  for (const std::size_t position : others) {
    const std::string& name = header.names[position];
    const auto [stem, unit] = split_bracket(name);
    const std::optional<Column> column = column_perhaps_named(name);
    if (const std::string test = test_in_cell(stem);
        !test.empty() && !header.positions.contains(Column::test)) {
      header.figures.push_back({position, test, unit, !unit.empty()});
    } else if (!(column && header.positions.emplace(*column, position).second)) {
      if (!name.empty()) header.other_columns.push_back(name);
      if (!varies_within_a_run(name)) header.labels.push_back(position);
    }
  }
}

void choose_value_column(TableHeader& header) {
  const std::size_t position = header.positions.at(Column::value);
  const std::string& name = header.names[position];
  try {
    const std::string unit = unit_in_name(name);
    header.figures = {
        {position, "", unit,
         contains(name, "/") || contains(lower(name), "gb") || !split_bracket(name).second.empty()}};
  } catch (const Error& error) {
    header.problem = message_of(error);
  }
}

std::optional<TableHeader> as_header(std::string_view line, char separator) {
  if (!contains(line, {&separator, 1})) return std::nullopt;
  const std::vector<CsvRow> rows = read_csv(line, separator);
  if (rows.empty() || !rows[0].problem.empty()) return std::nullopt;
  TableHeader header{.separator = separator};
  for (const std::string& cell : rows[0].cells) header.names.push_back(plain_cell(cell));
  if (std::ranges::any_of(header.names, is_figure_cell)) return std::nullopt;
  place_columns(header);

  const auto lacks = [&](Column column) { return !header.positions.contains(column); };
  const std::size_t known = header.positions.size() + header.figures.size();
  const bool wide = !header.figures.empty() && !(lacks(Column::hosts) && lacks(Column::from) &&
                                                 lacks(Column::shape) && lacks(Column::nodes));
  const bool complete = wide || (!lacks(Column::test) && !lacks(Column::value));
  // Prose has many words that are also column names, so blanks alone must separate a complete header.
  if (separator == ' ' ? !complete || known < std::max<std::size_t>(wide ? 2 : 3, header.names.size())
                       : !complete && (known < 3 || (lacks(Column::test) && lacks(Column::value)))) {
    return std::nullopt;
  }
  if (!complete) {
    header.problem = lacks(Column::test) ? tr("the header has no column 'collective' or 'test'")
                                         : tr("the header has no column 'busbw_gb_s' or 'value'");
  } else if (!wide) {
    choose_value_column(header);
  }
  if (!lacks(Column::size)) header.size_unit = size_unit_in(header.names[header.positions.at(Column::size)]);
  return header;
}

}  // namespace

bool is_a_column_of_hosts(const std::string& name) { return column_named(bare_name(name)) == Column::hosts; }

std::optional<TableHeader> read_header(std::string_view line) {
  constexpr std::size_t max_header = 4000;
  if (line.size() > max_header) return std::nullopt;
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    if (std::optional<TableHeader> header = as_header(line, separator)) return header;
  }
  return std::nullopt;
}

}  // namespace shakedown
