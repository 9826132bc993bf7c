

#include "analysis/report/document.h"
#include "lib/core/built_in.h"
#include "lib/core/version.h"

namespace shakedown {

namespace {

/// "FAIL" for a text that is a status or a figure with one; empty for any other.
std::string status_in(const std::string& text) {
  for (const std::string status : {"PASS", "FAIL", "INCOMPLETE", "EVIDENCE", "SKIP", "ERROR", "CRASHED"}) {
    if (text == status || (text.ends_with(" " + status) && to_number(text.substr(0, text.find(' '))))) {
      return status;
    }
  }
  return "";
}

std::string html_table(const TextTable& table, const Language& say) {
  std::string html = "<div class=\"table\"><table><thead><tr>";
  for (const TextTable::Column& column : table.columns) {
    html +=
        fmt::format("<th{}>{}</th>", column.numeric ? " class=\"number\"" : "", html_text(say(column.title)));
  }
  html += "</tr></thead><tbody>\n";
  for (const Messages& row : table.rows) {
    html += "<tr>";
    for (std::size_t index = 0; index < row.size(); ++index) {
      const std::string kind = fmt::format("{} {}",
                                           table.columns[index].numeric  ? "number"
                                           : say(row[index]).size() > 40 ? "prose"
                                                                         : "",
                                           status_in(row[index].english()));
      html += fmt::format("<td{}>{}</td>", trim(kind).empty() ? "" : fmt::format(" class=\"{}\"", trim(kind)),
                          html_text(say(row[index])));
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string html_list(const Section& section, const Language& say) {
  const char* tag = section.list == Section::List::numbered ? "ol" : "ul";
  std::string html =
      fmt::format("<{}{}>\n", tag, section.list == Section::List::checklist ? " class=\"checklist\"" : "");
  for (const Bullet& bullet : section.bullets) {
    html += "<li>" + html_text(say(bullet.text));
    for (const Message& detail : bullet.details) html += "<div>" + html_text(say(detail)) + "</div>";
    html += "</li>\n";
  }
  return html + fmt::format("</{}>\n", tag);
}

std::string html_body(const Section& section, const Language& say) {
  std::string html = section.bullets.empty() ? "" : html_list(section, say);
  if (!section.table.rows.empty()) html += html_table(section.table, say);
  if (!section.charts.empty()) html += "<div class=\"charts\">\n";
  for (const Chart& chart : section.charts) html += render_chart(chart, say) + "\n";
  if (!section.charts.empty()) html += "</div>\n";
  if (!section.letter.empty()) html += "<pre>";
  for (const Message& line : section.letter) html += html_text(say(line)) + "\n";
  if (!section.letter.empty()) html += "</pre>\n";
  for (const Message& remark : section.remarks) html += "<p>" + html_text(say(remark)) + "</p>\n";
  return html;
}

}  // namespace

std::string render_html(const Document& document, Verdict verdict, const Language& say) {
  // The policy forbids every script and request, should an escape ever be missed.
  std::string html = fmt::format(R"(<!DOCTYPE html>
<html lang="{0}"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>Shakedown: {1}</title>
<style>{2}</style></head><body>
<header class="{3}"><small>Shakedown {4}</small><h1>{1}</h1>
{5}</header>
<main>
)",
                                 say.code() == "zh" ? "zh-Hans" : "en", html_text(say(document[0].title)),
                                 built_in_configs().at("report/style"), name_of(verdict), version,
                                 html_body(document[0], say));
  for (const Section& section : std::span(document).subspan(1)) {
    html += fmt::format("<section{}><h2>{}</h2>\n{}</section>\n", section.leads ? " class=\"lead\"" : "",
                        html_text(say(section.title)), html_body(section, say));
  }
  return html + "</main></body></html>\n";
}

}  // namespace shakedown
