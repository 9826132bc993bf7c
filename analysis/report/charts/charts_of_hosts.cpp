// The two pictures that have every host in them.

#include <cmath>

#include "analysis/report/charts/chart.h"

namespace shakedown {
namespace {

std::string draw_square(const FleetMap::Host& host) {
  const bool numbered = host.fault > 0 && host.fault < 100;
  return fmt::format(R"(<a href="#{}" class="{}" title="{}">{}</a>)", host.anchor,
                     host.status ? name_of(*host.status) : "out", html_text(host.name),
                     numbered                       ? std::to_string(host.fault)
                     : host.status == Verdict::fail ? "&times;"
                                                    : "");
}

/// Dots that fall on one pixel are drawn once. Only those that miss the limit can be pointed at.
std::string draw_dots(const LimitPlots::Row& row) {
  constexpr double width = 600;
  constexpr double margin = 8;
  constexpr std::size_t lanes = 5;
  constexpr std::size_t most_links = 48;
  const auto [lowest, highest] = std::ranges::minmax_element(row.dots, {}, &LimitPlots::Dot::value);
  const double least = std::min(lowest->value, 0.98 * row.mark);
  const double most = std::max(highest->value, 1.02 * row.mark);
  const auto x_of = [&](double value) {
    return std::lround(margin + (width - 2 * margin) * (value - least) / (most - least));
  };

  std::array<std::set<std::pair<long, std::size_t>>, 2> places;
  std::string links;
  std::size_t linked = 0;
  for (std::size_t index = 0; index < row.dots.size(); ++index) {
    const LimitPlots::Dot& dot = row.dots[index];
    const std::size_t y = 5 + 3 * ((index + 2) % lanes);
    if (row.misses(dot) && ++linked <= most_links) {
      links += fmt::format(R"(<a href="#{}"><circle cx="{}" cy="{}" r="3"><title>{}</title></circle></a>)",
                           dot.anchor, x_of(dot.value), y,
                           html_text(dot.host + ": " + format_quantity(dot.value, row.unit)));
    } else {
      places.at(row.misses(dot) ? 1 : 0).emplace(x_of(dot.value), y);
    }
  }
  const long mark = x_of(row.mark);
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {0} 33" role="img"><path d="M0 0H{0}V22H0z" class="inside"/>)"
                  R"(<path d="M{1} 0H{2}V22H{1}z" class="outside"/><path d="M{1} 0V22" class="mark"/>)",
                  width, mark, row.less_is_better ? width : 0);
  for (const bool missing : {false, true}) {
    std::string path;
    for (const auto& [x, y] : places.at(missing ? 1 : 0)) path += fmt::format("M{} {}h0", x, y);
    if (!path.empty())
      svg += fmt::format(R"(<path d="{}" class="dots{}"/>)", path, missing ? " missing" : "");
  }
  // The ends are labelled where the limit's own label leaves room.
  constexpr double room = 80;
  const auto at = static_cast<double>(mark);
  if (at > room) svg += svg_label(0, 32, "start", format_figure(least));
  if (at < width - room) svg += svg_label(width, 32, "end", format_figure(most));
  return svg + links +
         svg_label(std::clamp(at, 20.0, width - 20), 32, "middle", format_figure(row.mark),
                   R"( class="figure")") +
         "</svg>";
}

}  // namespace

std::string draw(const FleetMap& map, const Language& say) {
  constexpr std::size_t most_named_places = 48;
  std::size_t count = 0;
  std::set<std::optional<Verdict>> statuses;
  std::string html;
  for (const FleetMap::Place& place : map.places) {
    count += place.hosts.size();
    std::string squares;
    bool troubled = false;
    for (const FleetMap::Host& host : place.hosts) {
      squares += draw_square(host);
      statuses.insert(host.status);
      troubled = troubled || host.status != Verdict::pass;
    }
    const bool named = !place.name.empty() && (troubled || map.places.size() <= most_named_places);
    html +=
        fmt::format("<div>{}<div{}>{}</div></div>", named ? "<b>" + html_text(say(place.name)) + "</b>" : "",
                    map.places.size() == 1 ? R"( class="all")" : "", squares);
  }
  std::string legend;
  for (const std::optional<Verdict>& status : statuses) {
    legend += fmt::format(R"(<span><i class="{}"></i>{}</span> )", status ? name_of(*status) : "out",
                          html_text(status ? name_of(*status) : say(tr("left out"))));
  }
  return fmt::format(
      R"(<figure class="wide fleet {}"><nav>{}</nav><figcaption>{}{}</figcaption></figure>)",
      count > 2048  ? "huge"
      : count > 320 ? "large"
      : count <= 64 ? "small"
                    : "",
      html, legend,
      html_text(
          say(statuses == decltype(statuses){Verdict::pass}
                  ? tr("Each square is a host.")
                  : tr("Each square is a host, and its number is that of the fault which holds it back."))));
}

std::string draw(const LimitPlots& plots, const Language& say) {
  std::string html = R"(<figure class="wide limits"><figcaption>)" +
                     html_text(say(tr("Each dot is a host's worst figure. The line is the limit after its "
                                      "tolerance, and the shaded side misses it."))) +
                     "</figcaption>\n";
  for (const LimitPlots::Row& row : plots.rows) {
    const LimitPlots::Dot& worst = row.worst();
    const auto missing =
        std::ranges::count_if(row.dots, [&](const LimitPlots::Dot& dot) { return row.misses(dot); });
    html += fmt::format(R"(<div><b>{}</b>{}<span>{}<br><a href="#{}">{}</a></span></div>)"
                        "\n",
                        html_text(say(row.name)), draw_dots(row),
                        html_text(say(tr("{} of {} miss it. The worst:", missing, row.dots.size()))),
                        worst.anchor, html_text(worst.host + ", " + format_quantity(worst.value, row.unit)));
  }
  return html + "</figure>";
}

}  // namespace shakedown
