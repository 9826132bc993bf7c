#include "analysis/report/sections.h"

#include <cmath>

namespace shakedown {

double size_of_miss(const Result* result) {
  return result->missed ? std::abs(std::log(result->value / result->threshold)) : 0;
}

Message word_for(Action action) {
  return std::array{tr("accept"), tr("retest"), tr("configure"), tr("reboot"), tr("repair")}.at(
      static_cast<std::size_t>(action));
}

Message word_for(Confidence confidence) {
  return std::array{tr("low"), tr("medium"), tr("high")}.at(static_cast<std::size_t>(confidence));
}

void cap_bullets(Section& section) {
  if (section.bullets.size() <= max_bullets) return;
  section.remarks.push_back(
      tr("And {} more; --format json has them all.", section.bullets.size() - max_bullets));
  section.bullets.resize(max_bullets);
}

std::string format_ratio(double value) { return std::isfinite(value) ? fmt::format("{:.2f}x", value) : "-"; }

void trim_sections(Document& document) {
  std::erase_if(document, [](const Section& section) { return section.empty(); });
  for (Section& section : document) {
    auto& [columns, rows, keys, anchors, is_an_index] = section.table;
    for (std::ptrdiff_t index = std::ssize(columns) - 1; index >= 0; --index) {
      const auto blank = [&](const Messages& row) {
        return has(Strings{"", "-"}, row.begin()[index].english());
      };
      if (!std::ranges::all_of(rows, blank)) continue;
      columns.erase(columns.begin() + index);
      if (std::cmp_less(index, keys)) --keys;
      for (Messages& row : rows) row.erase(row.begin() + index);
    }
    if (rows.size() <= max_rows || is_an_index) continue;
    section.remarks.push_back(tr("And {} more; --format json has them all.", rows.size() - max_rows));
    rows.resize(max_rows);
  }
}

}  // namespace shakedown
