#include "lib/cluster/switches/dump.h"

#include <array>
#include <cmath>

#include "lib/cluster/switches/readers.h"
#include "lib/core/error.h"
#include "lib/core/files/text_file.h"

namespace shakedown {
namespace {

struct LaneSpeed {
  const char* name;
  double signal_gbit_s;
  double data_gbit_s;
};
constexpr std::array lane_speeds{
    LaneSpeed{"?", 0, 0},           LaneSpeed{"SDR", 2.5, 2},        LaneSpeed{"DDR", 5, 4},
    LaneSpeed{"QDR", 10, 8},        LaneSpeed{"FDR10", 10.3125, 10}, LaneSpeed{"FDR", 14.0625, 14},
    LaneSpeed{"EDR", 25.78125, 25}, LaneSpeed{"HDR", 53.125, 50},    LaneSpeed{"NDR", 106.25, 100},
    LaneSpeed{"XDR", 212.5, 200}};

template <typename Match>
LinkRate rate_where(std::string_view width, Match match) {
  const auto lanes = to_unsigned(width.substr(0, width.find_first_of("xX")));
  const auto found = std::find_if(lane_speeds.begin() + 1, lane_speeds.end(), match);
  if (!lanes || *lanes > 12 || found == lane_speeds.end()) return {};
  return {static_cast<int>(*lanes), static_cast<std::size_t>(found - lane_speeds.begin())};
}

template <typename Value>
void move_onto(std::vector<Value>& values, std::vector<Value>& more) {
  values.insert(values.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace

LinkRate LinkRate::named(std::string_view width, std::string_view speed) {
  return rate_where(width, [&](const LaneSpeed& known) { return speed == known.name; });
}

LinkRate LinkRate::signalling(std::string_view width, double gbit_s) {
  return rate_where(
      width, [&](const LaneSpeed& known) { return std::abs(gbit_s / known.signal_gbit_s - 1) < 0.02; });
}

double LinkRate::gbit_s() const { return lanes * lane_speeds.at(speed).data_gbit_s; }

std::string LinkRate::text() const { return fmt::format("{}x{}", lanes, lane_speeds.at(speed).name); }

void TopologyDump::add(TopologyDump other) {
  move_onto(cables, other.cables);
  move_onto(errors, other.errors);
  move_onto(declared, other.declared);
  for (const auto& [guid, count] : other.port_counts) port_counts[guid] = std::max(port_counts[guid], count);
  for (auto& [guid, ports] : other.routes) {
    // Tables that differ are from different times, and neither can be trusted.
    const auto [known, added] = routes.try_emplace(guid, ports);
    if (!added && known->second != ports) known->second.clear();
  }
  for (const std::string& tool : other.tools) add_once(tools, tool);
  cut_off = cut_off || other.cut_off;
  lacks_counters = lacks_counters || other.lacks_counters;
}

bool may_hold_topology(std::string_view text) {
  return contains_any(
      text, {"\"S-", ")==>", " - SW ", "Errors for ", " nodes checked, ", "Unicast lids", "\"lldp\"",
             "topology:", "witchName", "witchname", "WITCHNAME", "lockName", "lockname", "LOCKNAME"});
}

std::string read_topology_file(const Path& file) {
  std::string text = read_text_file(file, max_topology_bytes);
  try {
    if (!dump_of({text}).empty()) return text;
  } catch (const Error& error) {
    throw Error("{}: {}", file.string(), message_of(error));
  }
  throw Error(
      "{}: this is not the output of ibnetdiscover, iblinkinfo, ibqueryerrors, dump_fts or lldpctl, nor "
      "Slurm's topology",
      file.string());
}

TopologyDump dump_of(Strings texts) {
  TopologyDump all;
  for (std::string& text : texts) all.add(take_topology(text));
  return all;
}

TopologyDump take_topology(std::string& text) {
  TopologyDump dump;
  if (!may_hold_topology(text)) return dump;
  if (text.size() > max_topology_bytes)
    throw Error("larger than the limit of {}", format_size(max_topology_bytes));
  if (read_slurm_yaml(text, dump) || read_lldp(text, dump)) {
    text.clear();
    return dump;
  }
  // ibqueryerrors can quote a line of iblinkinfo, so it looks first.
  const std::array readers{ibqueryerrors_reader(dump), route_reader(dump), ibnetdiscover_reader(dump),
                           iblinkinfo_reader(dump), slurm_conf_reader(dump)};
  std::string others;
  std::size_t number = 0;
  try {
    for (std::string_view rest = text; !rest.empty(); others += '\n') {
      ++number;
      const std::string_view line = take_line(rest);
      const auto takes = [&](const auto& reader) { return reader->read(trim(line)); };
      if (!std::ranges::any_of(readers, takes)) others += line;
    }
    for (const auto& reader : readers) reader->finish();
  } catch (const Error& error) {
    throw Error("line {}: {}", number, message_of(error));
  }
  if (!dump.empty()) text = std::move(others);
  return dump;
}

}  // namespace shakedown
