#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/report/charts/chart.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// By state.
constexpr std::array host_colours{"#c4cad1", "#5b9bcf", "#e9a93a", "#c9301f"};
constexpr const char* fault_colour = "#c9301f";

class FabricDrawing {
 public:
  FabricDrawing(const FabricMap& map, const Language& say) : say_(say) {
    std::size_t hosts = 1;
    for (const auto* rows : {&map.spines, &map.leaves}) {
      for (const FabricMap::Row& row : *rows) {
        for (const auto& [column, tile] : row.tiles) {
          columns_ = std::max(columns_, column + 1);
          hosts = std::max(hosts, tile.hosts.size());
        }
      }
    }
    pitch_ = std::min((width - left) / static_cast<double>(columns_), 150.0);
    dot_ = hosts <= 8 ? std::min(12.0, (pitch_ - 14) / 8) : 6.4;
    per_line_ = std::max<std::size_t>(1, static_cast<std::size_t>((pitch_ - 13) / dot_));

    for (const FabricMap::Row& row : map.spines) add_row(row, false);
    top_ += 8;
    for (std::size_t rail = 0; rail < map.rails.size(); ++rail) {
      svg_ += svg_label(x_of(rail) + pitch_ / 2 - 3, top_ + 8, "middle",
                        shortened(map.rails[rail], letters()), R"( font-weight="600")");
    }
    top_ += map.rails.empty() ? 0 : 14;
    for (const FabricMap::Row& row : map.leaves) add_row(row, !map.spines.empty());
    for (std::size_t state = 0; state < dots_.size(); ++state) {
      svg_ += fmt::format(R"(<path d="{}" fill="{}" pointer-events="none"/>)", dots_.at(state),
                          host_colours.at(state));
    }
  }

  [[nodiscard]] std::string svg() const {
    return fmt::format(R"(<svg viewBox="0 0 {} {:.0f}" role="img">{}</svg>)", width, top_, svg_);
  }

 private:
  static constexpr double width = 1100;
  static constexpr double left = 124;

  [[nodiscard]] double x_of(std::size_t column) const { return left + static_cast<double>(column) * pitch_; }
  [[nodiscard]] std::size_t letters() const {
    return std::max<std::size_t>(4, static_cast<std::size_t>((pitch_ - 12) / 6));
  }

  void add_row(const FabricMap::Row& row, bool with_uplinks) {
    std::size_t lines = 0;
    for (const auto& [column, tile] : row.tiles)
      lines = std::max(lines, (tile.hosts.size() + per_line_ - 1) / per_line_);
    const double height = 17 + static_cast<double>(lines) * dot_ + (lines > 0 ? 1 : 0);
    top_ += with_uplinks ? 5 : 1;
    svg_ += svg_label(left - 8, top_ + 12, "end", shortened(say_(row.label), 20));
    Strings faulty;
    for (const auto& [column, tile] : row.tiles) {
      for (const auto& [state, name] : tile.hosts)
        if (state == FabricMap::State::faulty && !name.empty()) add_once(faulty, name);
    }
    if (!faulty.empty()) {
      svg_ += svg_label(left - 8, top_ + 24, "end", shortened(host_list(faulty), 18),
                        fmt::format(R"( style="fill:{}" font-weight="700")", fault_colour));
    }
    for (const auto& [column, tile] : row.tiles) add_tile(tile, x_of(column), height, with_uplinks);
    top_ += height + 3;
  }

  void add_tile(const FabricMap::Tile& tile, double x, double height, bool with_uplinks) {
    Strings troubled;
    for (std::size_t index = 0; index < tile.hosts.size(); ++index) {
      const auto& [state, name] = tile.hosts[index];
      if (!name.empty()) troubled.push_back(name);
      const std::size_t line = index / per_line_;
      dots_.at(static_cast<std::size_t>(state)) += fmt::format(
          "M{0:.1f} {1:.1f}h{2:.1f}v{2:.1f}h-{2:.1f}z", x + 4 + static_cast<double>(index % per_line_) * dot_,
          top_ + 16 + static_cast<double>(line) * dot_, dot_ - 1.4);
    }
    const bool marked = tile.faulty || tile.faulty_uplinks;
    svg_ += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="2" fill="{}" stroke="{}"><title>{}</title></rect>)",
        x, top_, pitch_ - 6, height, tile.faulty ? "#fbdcd7" : "#f6f7f9", marked ? fault_colour : "#d5dae0",
        html_text(tile.name + (troubled.empty() ? "" : ": " + host_list(troubled))));
    if (with_uplinks || tile.faulty_uplinks) {
      svg_ += fmt::format(R"(<path d="M{:.1f} {:.1f}h{:.1f}" stroke="{}" stroke-width="{}"/>)", x + 6,
                          top_ - 2, pitch_ - 18, tile.faulty_uplinks ? fault_colour : "#c4cad1",
                          tile.faulty_uplinks ? 5 : 2);
    }
    svg_ += svg_label(x + 4, top_ + 12, "start", shortened(tile.name, letters()),
                      marked ? R"( class="figure" font-weight="700")" : R"( class="figure")");
  }

  const Language& say_;
  std::size_t columns_ = 1;
  double pitch_ = 0;
  double dot_ = 0;
  std::size_t per_line_ = 1;
  double top_ = 2;
  std::string svg_;
  /// By state, the outlines of all such hosts.
  std::array<std::string, host_colours.size()> dots_;
};

}  // namespace

std::string draw(const FabricMap& map, const Language& say) {
  const auto key = [&](const std::string& style, const Message& meaning) {
    return fmt::format(R"(<span><i style="{}"></i>{}</span> )", style, html_text(say(meaning)));
  };
  std::string legend =
      key(fmt::format("height:10px;background:#fbdcd7;border:1px solid {}", fault_colour),
          tr("suspect switch")) +
      key(fmt::format("height:4px;background:{}", fault_colour), tr("faulty or missing uplinks"));
  const std::array meanings{tr("host not measured"), tr("host passed"), tr("host incomplete"),
                            tr("host or its cable at fault")};
  for (std::size_t state = meanings.size(); state-- > 0;) {
    legend +=
        key(fmt::format("width:9px;height:9px;background:{}", host_colours.at(state)), meanings.at(state));
  }
  return fmt::format(R"(<figure class="wide"><h3>{}</h3><figcaption>{}<br>{}</figcaption>{}</figure>)",
                     html_text(say(map.title)), legend, html_text(say(map.caption)),
                     FabricDrawing(map, say).svg());
}

}  // namespace shakedown
