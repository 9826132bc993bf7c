#pragma once

#include <map>
#include <optional>
#include <variant>

#include "analysis/model/judgement.h"
#include "analysis/report/language.h"
#include "lib/core/units.h"

// Plots as data. Their text is plain, as in the rest of a document.

namespace shakedown {

struct LineChart {
  enum class Scale { linear, doubling, bytes };

  struct Line {
    Message name;
    /// x ascending.
    std::vector<std::pair<double, double>> points;
    bool dashed = false;
    /// Lines with the same number have the same colour. By default each has its own.
    std::optional<std::size_t> colour;
  };

  Message title;
  Message x_title;
  Message y_title;
  Scale x_scale = Scale::linear;
  std::vector<Line> lines;
  bool from_zero = true;
};

struct HeatMap {
  struct Cell {
    double value = unknown;
    bool broken = false;
  };

  Message title;
  std::string unit;
  bool less_is_better = false;
  /// What the colours are relative to.
  double typical = unknown;
  Strings rows;
  Strings columns;
  /// Those that were measured, by row and column.
  std::map<std::pair<std::size_t, std::size_t>, Cell> cells;
  Message caption;
};

/// The switches, with a column of leaves for each rail.
struct FabricMap {
  /// From best to worst.
  enum class State { unmeasured, sound, doubtful, faulty };
  struct Tile {
    std::string name;
    bool faulty = false;
    bool faulty_uplinks = false;
    /// In the order of their ports. The name is there only for one that is worse than sound.
    std::vector<std::pair<State, std::string>> hosts;
  };
  struct Row {
    Message label;
    std::map<std::size_t, Tile> tiles;
  };

  Message title;
  Strings rails;
  std::vector<Row> spines;
  std::vector<Row> leaves;
  Message caption;
};

/// A square for each host.
struct FleetMap {
  struct Host {
    std::string name;
    std::string anchor;
    /// None if it was left out.
    std::optional<Verdict> status;
    /// The number of the first fault that holds it back; 0 if none does.
    std::size_t fault = 0;
  };
  struct Place {
    Message name;
    std::vector<Host> hosts;
  };
  std::vector<Place> places;
};

/// A row for each limit, with a dot for each host.
struct LimitPlots {
  struct Dot {
    double value = 0;
    std::string host;
    std::string anchor;
  };
  struct Row {
    Message name;
    std::string unit;
    double mark = 0;
    bool less_is_better = false;
    std::vector<Dot> dots;

    [[nodiscard]] bool misses(const Dot& dot) const {
      return less_is_better ? dot.value > mark : dot.value < mark;
    }
    [[nodiscard]] const Dot& worst() const {
      return *std::ranges::min_element(
          dots, {}, [&](const Dot& dot) { return less_is_better ? -dot.value : dot.value; });
    }
  };
  std::vector<Row> rows;
};

using Chart = std::variant<LineChart, HeatMap, FabricMap, FleetMap, LimitPlots>;

std::string draw(const FabricMap& map, const Language& say);
std::string draw(const FleetMap& map, const Language& say);
std::string draw(const LimitPlots& plots, const Language& say);
/// An SVG text element.
std::string svg_label(double x, double y, std::string_view anchor, const std::string& text,
                      std::string_view more = "");
/// The end of a name, if it has more than `most` bytes.
std::string shortened(const std::string& name, std::size_t most = 16);

/// An HTML figure with the chart as SVG.
std::string render_chart(const Chart& chart, const Language& say);

/// Text that can stand in an element or a quoted attribute.
std::string html_text(const std::string& raw);

}  // namespace shakedown
