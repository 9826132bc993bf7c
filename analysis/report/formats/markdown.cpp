#include <cctype>

#include "analysis/report/document.h"

namespace shakedown {
namespace {

/// Text that cannot become a link, an image, HTML, emphasis, a heading or a table border.
std::string markdown_text(const std::string& raw) {
  const std::string text = printable(raw);
  const auto wordlike = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '<' || c == '>' || c == '&') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    // Inside a word an underscore is only itself.
    const bool emphasis = c == '_' && !(wordlike(at - 1) && wordlike(at + 1));
    const bool opens_block = at == 0 && text.size() > 1 && contains("#-+=", {&c, 1});
    const bool address = (c == ':' && text.substr(at + 1, 2) == "//") ||
                         (c == '.' && at >= 3 && lower(text.substr(at - 3, 3)) == "www");
    if (emphasis || opens_block || address || contains("\\`*[]|~$@", {&c, 1})) out += '\\';
    out += c;
  }
  return out;
}

/// Indented and not fenced, since no text can end that early.
std::string markdown_letter(const Messages& lines, const Language& say) {
  std::string out;
  for (const Message& line : lines) out += line.empty() ? "\n" : "    " + printable(say(line)) + "\n";
  return out;
}

std::string markdown_table(const TextTable& table, const Language& say) {
  Strings titles;
  Strings rules;
  for (const TextTable::Column& column : table.columns) {
    titles.push_back(markdown_text(say(column.title)));
    rules.emplace_back(column.numeric ? "---:" : "---");
  }
  std::string out = fmt::format("| {} |\n| {} |\n", join(titles, " | "), join(rules, " | "));
  for (const Messages& cells : table.rows) {
    Strings row;
    for (const Message& cell : cells) row.push_back(markdown_text(say(cell)));
    out += fmt::format("| {} |\n", join(row, " | "));
  }
  return out;
}

}  // namespace

std::string render_markdown(const Document& document, const Language& say) {
  Strings blocks;
  for (const Section& section : document) {
    if (!section.charts.empty() && section.bullets.empty() && section.table.rows.empty()) continue;
    blocks.push_back(fmt::format("{} {}\n", blocks.empty() ? "#" : "##", say(section.title)));
    std::string list;
    for (const Bullet& bullet : section.bullets) {
      const std::string mark = section.list != Section::List::plain
                                   ? fmt::format("{}.", &bullet - section.bullets.data() + 1)
                                   : "-";
      list += fmt::format("{} {}\n", mark, markdown_text(say(bullet.text)));
      for (const Message& detail : bullet.details)
        list += fmt::format("{:{}}- {}\n", "", mark.size() + 1, markdown_text(say(detail)));
    }
    if (!list.empty()) blocks.push_back(list);
    if (!section.table.rows.empty()) blocks.push_back(markdown_table(section.table, say));
    if (!section.letter.empty()) blocks.push_back(markdown_letter(section.letter, say));
    for (const Message& remark : section.remarks) blocks.push_back(markdown_text(say(remark)) + "\n");
  }
  return join(blocks, "\n");
}

}  // namespace shakedown
