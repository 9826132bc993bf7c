#include <numeric>

#include "analysis/report/document.h"

namespace shakedown {
namespace {

/// A table that is made to fit: long texts take several lines, and columns that are left over another block.
class Grid {
 public:
  Grid(const TextTable& table, const Language& say) : table_(table), widths_(table.columns.size()) {
    for (const TextTable::Column& column : table.columns) rows_[0].push_back(say(column.title));
    for (const Messages& row : table.rows)
      std::ranges::transform(row, std::back_inserter(rows_.emplace_back()), std::cref(say));
    for (Strings& row : rows_) {
      for (std::size_t index = 0; index < row.size(); ++index) {
        row[index] = printable(row[index]);
        widths_[index] = std::max(widths_[index], width_of(row[index]));
      }
    }
  }

  std::string render(const Terminal& terminal) {
    narrow(terminal.columns);
    std::string out;
    for (const Columns& block : blocks(terminal.columns)) {
      if (!out.empty()) out += "\n";
      for (const Strings& row : rows_) out += render_row(row, block, terminal);
    }
    return out;
  }

 private:
  using Columns = std::vector<std::size_t>;
  static constexpr std::size_t margin = 2;

  [[nodiscard]] std::size_t room_for(const Columns& columns) const {
    std::size_t room = margin - gutter_;
    for (const std::size_t column : columns) room += gutter_ + widths_[column];
    return room;
  }

  void narrow(std::size_t room) {
    const std::size_t least = room / 4;
    Columns all(widths_.size());
    std::iota(all.begin(), all.end(), 0);
    while (room_for(all) > room) {
      const auto widest = std::ranges::max_element(widths_);
      if (*widest <= least) break;
      --*widest;
    }
    if (room_for(all) > room && room_for(all) + 1 - all.size() <= room) gutter_ = 1;
  }

  /// Each begins with the columns that say what a row is about.
  [[nodiscard]] std::vector<Columns> blocks(std::size_t room) const {
    Columns leading{0};
    for (std::size_t next = 1; next < table_.keys && next < widths_.size(); ++next)
      if (room_for(leading) + gutter_ + widths_[next] <= room * 2 / 3) leading.push_back(next);
    std::vector<Columns> all{leading};
    for (std::size_t column = 0; column < widths_.size(); ++column) {
      if (has(leading, column)) continue;
      if (room_for(all.back()) + gutter_ + widths_[column] > room) all.push_back(leading);
      all.back().push_back(column);
    }
    return all;
  }

  [[nodiscard]] std::string render_row(const Strings& row, const Columns& block,
                                       const Terminal& terminal) const {
    Strings lines;
    std::size_t start = margin - gutter_;
    for (const std::size_t column : block) {
      const std::size_t width = widths_[column];
      const Strings pieces = wrap(column < row.size() ? row[column] : "", width, width);
      lines.resize(std::max(lines.size(), pieces.size()));
      for (std::size_t line = 0; line < pieces.size(); ++line) {
        const std::size_t padding = table_.columns[column].numeric ? width - width_of(pieces[line]) : 0;
        lines[line] += std::string(start + gutter_ + padding - width_of(lines[line]), ' ') + pieces[line];
      }
      start += gutter_ + width;
    }
    std::string out;
    for (const std::string& line : lines)
      out += terminal.painted(line.substr(0, line.find_last_not_of(' ') + 1)) + "\n";
    return out;
  }

  const TextTable& table_;
  std::vector<Strings> rows_{1};
  std::vector<std::size_t> widths_;
  std::size_t gutter_ = 2;
};

}  // namespace

std::string render_text(const Document& document, const Language& say, const Terminal& terminal) {
  std::string out;
  for (const Section& section : document) {
    out += (out.empty() ? "" : "\n") + terminal.paragraph(say(section.title));
    std::size_t number = 0;
    for (const Bullet& bullet : section.bullets) {
      const std::string label = section.list != Section::List::plain ? fmt::format("{}. ", ++number) : "";
      out += terminal.paragraph(label + say(bullet.text), 2);
      for (const Message& detail : bullet.details) out += terminal.paragraph(say(detail), 6);
    }
    if (!section.table.rows.empty()) out += Grid(section.table, say).render(terminal);
    // Its lines are not broken, so that a command can be copied whole.
    for (const Message& line : section.letter) out += printable(say(line)) + "\n";
    for (const Message& remark : section.remarks) out += terminal.paragraph(say(remark), 2);
  }
  return out;
}

}  // namespace shakedown
