
#include "analysis/report/document.h"

namespace shakedown {
namespace {

/// In terminal cells. The Chinese characters and their punctuation take two.
std::size_t width_of(const std::string& text) {
  std::size_t width = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xc0U) != 0x80) width += byte >= 0xe3 && byte <= 0xef ? 2 : 1;
  }
  return width;
}

void append_table(std::string& out, const TextTable& table, const Language& say) {
  std::vector<Strings> rows(1);
  for (const TextTable::Column& column : table.columns) rows[0].push_back(say(column.title));
  for (const Messages& row : table.rows)
    std::ranges::transform(row, std::back_inserter(rows.emplace_back()), std::cref(say));
  std::vector<std::size_t> widths(table.columns.size());
  for (Strings& row : rows) {
    for (std::size_t index = 0; index < row.size(); ++index) {
      row[index] = printable(row[index]);
      widths[index] = std::max(widths[index], width_of(row[index]));
    }
  }
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t index = 0; index < row.size(); ++index) {
      const std::string padding(widths[index] - width_of(row[index]), ' ');
      line += "  ";
      line += table.columns[index].numeric ? padding + row[index] : row[index] + padding;
    }
    out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
}

}  // namespace

std::string render_text(const Document& document, const Language& say) {
  std::string out;
  for (const Section& section : document) {
    out += fmt::format("{}{}\n", out.empty() ? "" : "\n", say(section.title));
    for (const Bullet& bullet : section.bullets) {
      out += fmt::format("  {}\n", printable(say(bullet.text)));
      for (const Message& detail : bullet.details) out += fmt::format("      {}\n", printable(say(detail)));
    }
    if (!section.table.rows.empty()) append_table(out, section.table, say);
    for (const Message& remark : section.remarks) out += fmt::format("  {}\n", printable(say(remark)));
  }
  return out;
}

}  // namespace shakedown
