#include <algorithm>

#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// Switches that have no rail are set out so many to a row.
constexpr std::size_t tiles_per_row = 8;
/// Beyond this many rows, only those with a fault are added.
constexpr std::size_t plain_spine_rows = 4;
constexpr std::size_t plain_leaf_rows = 48;

class FabricMapper {
 public:
  explicit FabricMapper(const Report& report) : topology_(report.inputs->wiring.best()) {
    for (const HostVerdict& host : report.hosts) {
      states_[host.name] = host.status == Verdict::pass   ? State::sound
                           : host.status == Verdict::fail ? State::faulty
                                                          : State::doubtful;
    }
    for (const Finding& finding : report.findings) marks_.insert(finding.marks.begin(), finding.marks.end());
    for (const Fault& fault : report.faults) {
      const Location& where = fault.where;
      if (where.kind == Location::Kind::host) states_[where.hosts[0]] = State::faulty;
      if (const Cable* cable =
              where.kind == Location::Kind::port ? topology_.cable_of(where.hosts[0], where.id) : nullptr)
        marks_.insert({topology_.at(cable->upper.at_switch).name, false, cable->lower.host});
    }
    for (const Mark& mark : marks_)
      if (!mark.host.empty()) marked_hosts_.insert(mark.host);
  }

  FabricMap map() {
    FabricMap map{.title = tr("The fabric, by leaf and rail"),
                  .caption = tr("Each box is a switch, and each square in it a cable to a host")};
    std::map<int, std::vector<int>, std::greater<>> levels;
    for (int index = 0; index < std::ssize(topology_.switches); ++index)
      if (topology_.at(index).level > 0) levels[topology_.at(index).level].push_back(index);
    for (const auto& [level, switches] : levels)
      wrap(level == 1 ? tr("spines") : tr("level {}", level + 1), switches, map.spines);

    std::set<std::string, decltype(&natural_less)> rails(natural_less);
    for (const Rack& rack : topology_.racks) {
      for (const int leaf : rack.leaves)
        if (rack.leaves.size() > 1 && !topology_.at(leaf).rail.empty()) rails.insert(topology_.at(leaf).rail);
    }
    if (rails.size() <= 2 * tiles_per_row) map.rails = {rails.begin(), rails.end()};
    std::vector<int> lone;
    for (const Rack& rack : topology_.racks) {
      if (rack.leaves.size() == 1) {
        lone.push_back(rack.leaves[0]);
      } else {
        map.leaves.push_back(row_of(rack, map.rails));
      }
    }
    wrap(!map.leaves.empty()   ? tr("other leaves")
         : topology_.of_blocks ? tr("blocks")
                               : tr("leaves"),
         lone, map.leaves);
    if (const std::size_t left_out =
            thin_out(map.spines, plain_spine_rows) + thin_out(map.leaves, plain_leaf_rows);
        left_out > 0)
      map.caption += tr(". {} more with no fault are left out", left_out);
    return map;
  }

 private:
  using State = FabricMap::State;

  [[nodiscard]] State state_of(const std::string& host, const std::string& leaf) const {
    if (marks_.contains({leaf, false, host}) && !host.empty()) return State::faulty;
    const auto found = states_.find(host);
    if (found == states_.end()) return State::unmeasured;
    // Where one cable is known to be at fault, the host's others are not.
    return marked_hosts_.contains(host) ? std::min(found->second, State::doubtful) : found->second;
  }

  [[nodiscard]] FabricMap::Tile tile_of(int index) const {
    const std::string& name = topology_.at(index).name;
    FabricMap::Tile tile{name, marks_.contains({name}), marks_.contains({name, true})};
    std::set<std::string> cabled;
    for (const std::size_t cable : topology_.at(index).cables) {
      if (!topology_.cables[cable].of_a_host()) continue;
      const std::string& host = *cabled.insert(topology_.cables[cable].lower.host).first;
      const State state = state_of(host, name);
      tile.hosts.emplace_back(state, state > State::sound ? host : "");
    }
    for (auto mark = marks_.lower_bound({name}); mark != marks_.end() && mark->at_switch == name; ++mark) {
      if (!mark->host.empty() && !cabled.contains(mark->host))
        tile.hosts.emplace_back(State::faulty, mark->host);
    }
    return tile;
  }

  /// A leaf that has no rail of its own takes the first free place.
  [[nodiscard]] FabricMap::Row row_of(const Rack& rack, const Strings& rails) const {
    FabricMap::Row row{rack.hosts.empty()
                           ? ""
                           : rack.hosts[0] +
                                 (rack.hosts.size() > 1 ? fmt::format(" +{}", rack.hosts.size() - 1) : "")};
    std::vector<int> unplaced;
    for (const int leaf : rack.leaves) {
      const auto column =
          static_cast<std::size_t>(std::ranges::find(rails, topology_.at(leaf).rail) - rails.begin());
      if (column == rails.size() || !row.tiles.emplace(column, tile_of(leaf)).second)
        unplaced.push_back(leaf);
    }
    std::size_t column = 0;
    for (const int leaf : unplaced) {
      while (row.tiles.contains(column)) ++column;
      row.tiles[column] = tile_of(leaf);
    }
    return row;
  }

  void wrap(const Message& label, const std::vector<int>& switches, std::vector<FabricMap::Row>& rows) const {
    for (std::size_t place = 0; place < switches.size(); ++place) {
      if (place % tiles_per_row == 0) rows.push_back({place == 0 ? label : ""});
      rows.back().tiles[place % tiles_per_row] = tile_of(switches[place]);
    }
  }

  /// Returns how many switches went.
  static std::size_t thin_out(std::vector<FabricMap::Row>& rows, std::size_t most_plain_rows) {
    const auto is_marked = [](const auto& entry) {
      const FabricMap::Tile& tile = entry.second;
      return tile.faulty || tile.faulty_uplinks ||
             std::ranges::any_of(tile.hosts, [](const auto& host) { return host.first == State::faulty; });
    };
    std::size_t left_out = 0;
    for (FabricMap::Row& row : std::exchange(rows, {})) {
      if (rows.size() < most_plain_rows || std::ranges::any_of(row.tiles, is_marked)) {
        rows.push_back(std::move(row));
      } else {
        left_out += row.tiles.size();
      }
    }
    return left_out;
  }

  const Topology& topology_;
  std::map<std::string, State> states_;
  std::set<Mark> marks_;
  std::set<std::string> marked_hosts_;
};

}  // namespace

FabricMap fabric_map(const Report& report) { return FabricMapper(report).map(); }

}  // namespace shakedown
