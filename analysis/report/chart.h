#pragma once

#include <map>
#include <optional>
#include <variant>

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

using Chart = std::variant<LineChart, HeatMap>;

/// An HTML figure with the chart as SVG.
std::string render_chart(const Chart& chart, const Language& say);

/// Text that can stand in an element or a quoted attribute.
std::string html_text(const std::string& raw);

}  // namespace shakedown
