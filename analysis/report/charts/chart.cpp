#include "analysis/report/charts/chart.h"

#include <cmath>

namespace shakedown {

namespace {

constexpr std::array line_colours{"#1f6fb2", "#d9731a", "#2e8b57", "#b23a48",
                                  "#7a5bb5", "#8a6d3b", "#c7589b", "#4d5a66"};

std::string format_tick(double value) {
  if (std::abs(value) >= 1e6) return fmt::format("{:g}M", value / 1e6);
  return std::abs(value) >= 1e4 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

/// Maps figures to pixels, between ends that are round numbers.
class Axis {
 public:
  Axis(double least, double most, bool doubling, double first_px, double last_px)
      : doubling_(doubling), first_px_(first_px), last_px_(last_px) {
    least = place_of(least);
    most = std::max(place_of(most), least + (doubling ? 1 : 1e-9 + 0.01 * std::abs(least)));
    const double rough = (most - least) / 6;
    const double power = std::pow(10.0, std::floor(std::log10(rough)));
    step_ = doubling
                ? std::ceil(rough)
                : power * std::ceil(rough / power <= 2 ? rough / power : 5 * std::ceil(rough / power / 5));
    least_ = doubling ? std::floor(least + 0.01) : std::floor(least / step_) * step_;
    most_ = doubling ? std::ceil(most - 0.01) : std::ceil(most / step_) * step_;
  }

  [[nodiscard]] double px(double value) const {
    return first_px_ + (last_px_ - first_px_) * (place_of(value) - least_) / (most_ - least_);
  }

  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    for (int index = 0; index < 12 && least_ + index * step_ <= most_ + step_ / 100; ++index) {
      values.push_back(doubling_ ? std::exp2(least_ + index * step_) : least_ + index * step_);
    }
    return values;
  }

 private:
  [[nodiscard]] double place_of(double value) const { return doubling_ ? std::log2(value) : value; }

  bool doubling_;
  double first_px_;
  double last_px_;
  double step_ = 1;
  double least_ = 0;
  double most_ = 1;
};

std::string draw_line(const LineChart::Line& line, std::string_view colour, const Axis& x, const Axis& y) {
  std::string places;
  std::string marks;
  for (const auto& [at, value] : line.points) {
    places += fmt::format("{:.1f},{:.1f} ", x.px(at), y.px(value));
    if (line.points.size() > 16) continue;
    marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.4" fill="{}"><title>{}</title></circle>)",
                         x.px(at), y.px(value), colour, format_figure(value));
  }
  return fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.7"{}/>{})", places,
                     colour, line.dashed ? R"( stroke-dasharray="5 4")" : "", marks);
}

std::string draw(const LineChart& chart, const Language& say) {
  constexpr double left = 54;
  constexpr double right = 462;
  constexpr double top = 22;
  constexpr double bottom = 212;
  std::pair x_range{unknown, unknown};
  std::pair y_range{chart.from_zero ? 0 : unknown, unknown};
  for (const LineChart::Line& line : chart.lines) {
    for (const auto& [at, value] : line.points) {
      x_range = {std::fmin(x_range.first, at), std::fmax(x_range.second, at)};
      y_range = {std::fmin(y_range.first, value), std::fmax(y_range.second, value)};
    }
  }
  const Axis x(x_range.first, x_range.second, chart.x_scale != LineChart::Scale::linear, left, right);
  const Axis y(y_range.first, y_range.second, false, bottom, top);

  std::string svg = svg_label(0, 10, "start", say(chart.y_title)) +
                    svg_label((left + right) / 2, bottom + 32, "middle", say(chart.x_title));
  for (const double tick : y.ticks()) {
    svg += fmt::format(R"(<path d="M{} {:.1f}H{}" class="rule"/>)", left, y.px(tick), right) +
           svg_label(left - 6, y.px(tick) + 4, "end", format_tick(tick));
  }
  for (const double tick : x.ticks()) {
    const bool size = chart.x_scale == LineChart::Scale::bytes && tick < 1e19;
    svg += svg_label(x.px(tick), bottom + 16, "middle",
                     size ? format_size(static_cast<std::uint64_t>(tick)) : format_tick(tick));
  }
  std::string legend;
  for (std::size_t index = 0; index < chart.lines.size(); ++index) {
    const LineChart::Line& line = chart.lines[index];
    const char* colour = line_colours.at(line.colour.value_or(index) % line_colours.size());
    svg += draw_line(line, colour, x, y);
    if (line.name.empty()) continue;
    legend += fmt::format(R"(<span><i style="border-top:3px {} {}"></i>{}</span> )",
                          line.dashed ? "dotted" : "solid", colour, html_text(say(line.name)));
  }
  return fmt::format(
      R"(<figure><h3>{}</h3><svg viewBox="0 0 490 250" role="img">{}</svg><figcaption>{}</figcaption></figure>)",
      html_text(say(chart.title)), svg, legend);
}

struct Shade {
  double from_share;
  const char* colour;
  const char* label;
};
constexpr std::array shades{Shade{0.95, "#cfe6f3", "&ge;95%"}, Shade{0.9, "#fbe9a6", "&ge;90%"},
                            Shade{0.75, "#f5ad5c", "&ge;75%"}, Shade{0, "#d9503f", "&lt;75%"}};
constexpr const char* broken_colour = "#2b2b2b";

const char* colour_of(const HeatMap& map, const HeatMap::Cell& cell) {
  const double share = map.less_is_better ? map.typical / cell.value : cell.value / map.typical;
  for (const Shade& shade : shades)
    if (!cell.broken && share >= shade.from_share) return shade.colour;
  return broken_colour;
}

std::string draw(const HeatMap& map, const Language& say) {
  const auto rows = static_cast<double>(map.rows.size());
  const auto columns = static_cast<double>(map.columns.size());
  const bool wide = map.columns.size() > 16;
  const double width = wide ? 1000 : 490;
  constexpr double left = 96;
  const double cell_width = std::min((width - left - 40) / columns, 90.0);
  const double cell_height = std::min(420 / rows, 24.0);
  const bool slanted = cell_width < 80;
  const double top = slanted ? 62 : 20;

  std::string svg = fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="{:.1f}" fill="#f4f5f7"/>)",
                                left, top, columns * cell_width, rows * cell_height);
  for (std::size_t row = 0; row < map.rows.size();
       row += static_cast<std::size_t>(std::ceil(14 / cell_height))) {
    svg += svg_label(left - 6, top + (static_cast<double>(row) + 0.5) * cell_height + 4, "end",
                     shortened(map.rows[row]));
  }
  for (std::size_t column = 0; column < map.columns.size();
       column += static_cast<std::size_t>(std::ceil(22 / cell_width))) {
    const double x = left + (static_cast<double>(column) + 0.5) * cell_width;
    svg += svg_label(x, top - 6, slanted ? "start" : "middle", shortened(map.columns[column]),
                     slanted ? fmt::format(R"-( transform="rotate(-40 {:.1f} {})")-", x, top - 6) : "");
  }
  for (const auto& [place, cell] : map.cells) {
    const double x = left + static_cast<double>(place.second) * cell_width;
    const double y = top + static_cast<double>(place.first) * cell_height;
    svg += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{}</title></rect>)", x,
        y, cell_width - 0.8, cell_height - 0.8, colour_of(map, cell),
        html_text(fmt::format("{}, {}: {} {}", map.rows[place.first], map.columns[place.second],
                              format_figure(cell.value), map.unit)));
    if (cell_width >= 42 && cell_height >= 16 && !cell.broken) {
      svg += svg_label(x + cell_width / 2, y + cell_height / 2 + 4, "middle", format_figure(cell.value),
                       R"( class="figure")");
    }
  }
  std::string legend;
  for (const Shade& shade : shades) {
    legend += fmt::format(R"(<span><i style="height:10px;background:{}"></i>{}</span> )", shade.colour,
                          shade.label);
  }
  return fmt::format(
      R"(<figure{}><h3>{}</h3><svg viewBox="0 0 {} {:.0f}" role="img">{}</svg><figcaption>{}<br>{}</figcaption></figure>)",
      wide ? R"( class="wide")" : "", html_text(say(map.title)), width, top + rows * cell_height + 4, svg,
      legend, html_text(say(map.caption)));
}

}  // namespace

std::string svg_label(double x, double y, std::string_view anchor, const std::string& text,
                      std::string_view more) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor, more,
                     html_text(text));
}

std::string shortened(const std::string& name, std::size_t most) {
  const std::string text = printable(name);
  std::size_t cut = text.size() > most ? text.size() - most + 2 : 0;
  while ((static_cast<unsigned char>(text[cut]) & 0xc0U) == 0x80) ++cut;
  return (cut > 0 ? "…" : "") + text.substr(cut);
}

std::string render_chart(const Chart& chart, const Language& say) {
  return std::visit([&](const auto& kind) { return draw(kind, say); }, chart);
}

std::string html_text(const std::string& raw) {
  std::string text;
  for (const char c : printable(raw)) {
    text += contains("<>&\"'", {&c, 1}) ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return text;
}

}  // namespace shakedown
