

#include "analysis/import/run_folder/checksums.h"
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

std::string id_attribute(const std::string& anchor) {
  return anchor.empty() ? "" : fmt::format(" id=\"{}\"", anchor);
}

std::string html_cell(const TextTable::Column& column, std::size_t row, const Message& cell,
                      const Language& say) {
  const std::string text = say(cell);
  const std::string kind(trim(fmt::format("{} {}",
                                          column.numeric                            ? "number"
                                          : text.size() > 20 && contains(text, " ") ? "prose"
                                          : text.size() > 40                        ? "long"
                                                                                    : "",
                                          status_in(cell.english()))));
  const bool leads_on = row < column.links.size() && !column.links[row].empty();
  return fmt::format(
      "<td{}>{}</td>", kind.empty() ? "" : fmt::format(" class=\"{}\"", kind),
      leads_on ? fmt::format("<a href=\"#{}\">{}</a>", column.links[row], html_text(text)) : html_text(text));
}

/// The script shows them, since they do nothing without it.
std::string html_controls(const Language& say) {
  return fmt::format(
      R"(<p class="controls" hidden><input type="search" placeholder="{0}" aria-label="{0}"> )"
      R"(<select aria-label="{1}"><option value="">{2}</option></select> <output></output> {3}</p>)",
      html_text(say(tr("Search"))), html_text(say(tr("Status"))), html_text(say(tr("Any status"))),
      html_text(say(tr("Click a heading to sort."))));
}

std::string html_table(const TextTable& table, const Language& say) {
  std::string html =
      table.is_an_index ? "<div class=\"table index\">" + html_controls(say) : "<div class=\"table\">";
  html += "<table><thead><tr>";
  for (const TextTable::Column& column : table.columns) {
    html +=
        fmt::format("<th{}>{}</th>", column.numeric ? " class=\"number\"" : "", html_text(say(column.title)));
  }
  html += "</tr></thead><tbody>\n";
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    html += fmt::format("<tr{}>", id_attribute(row < table.anchors.size() ? table.anchors[row] : ""));
    for (std::size_t index = 0; index < table.rows[row].size(); ++index)
      html += html_cell(table.columns[index], row, table.rows[row][index], say);
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string html_list(const Section& section, const Language& say) {
  const char* tag = section.list == Section::List::plain ? "ul" : "ol";
  std::string html = fmt::format("<{}>\n", tag);
  for (const Bullet& bullet : section.bullets) {
    std::string details;
    for (const Message& detail : bullet.details) details += "<p>" + html_text(say(detail)) + "</p>";
    // A link to what is folded opens it, so the anchor is inside.
    html += section.list == Section::List::folded
                ? fmt::format("<li><details><summary>{}</summary><div{}>{}</div></details></li>\n",
                              html_text(say(bullet.text)), id_attribute(bullet.anchor), details)
                : fmt::format("<li>{}{}</li>\n", html_text(say(bullet.text)), details);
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

std::string html_sections(const Document& document, Section::Place place, const Language& say) {
  std::string html;
  for (std::size_t index = 1; index < document.size(); ++index) {
    if (document[index].place != place) continue;
    const std::string title = html_text(say(document[index].title));
    const std::string body = html_body(document[index], say);
    html += place == Section::Place::appendix
                ? fmt::format(
                      "<details><summary><h2>{}</h2></summary><section id=\"s{}\">\n{}</section></details>\n",
                      title, index, body)
                : fmt::format("<section id=\"s{}\"><h2>{}</h2>\n{}</section>\n", index, title, body);
  }
  return html;
}

std::string html_contents(const Document& document, const Language& say) {
  std::string links;
  for (std::size_t index = 1; index < document.size(); ++index) {
    if (document[index].place == Section::Place::body)
      links += fmt::format("<a href=\"#s{}\">{}</a> ", index, html_text(say(document[index].title)));
  }
  if (document.back().place == Section::Place::appendix)
    links += fmt::format("<a href=\"#appendix\">{}</a>", html_text(say(tr("Appendix"))));
  return links.empty() ? ""
                       : fmt::format("<nav class=\"contents\"><strong>{}</strong> {}</nav>\n",
                                     html_text(say(tr("Contents"))), links);
}

}  // namespace

std::string render_html(const Document& document, Verdict verdict, const Language& say) {
  const std::string_view script = built_in_configs().at("report/script");
  const bool is_a_letter = !document[0].letter.empty();
  const std::string opening = html_body(document[0], say);
  // The policy forbids every request and any script but ours, should an escape ever be missed.
  std::string html =
      fmt::format(R"(<!DOCTYPE html>
<html lang="{0}"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{1}'">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>Shakedown: {2}</title>
<style>{3}</style></head><body>
{4}<div id="first-page"><header class="{5}"><h1>{2}</h1>
{6}</header>
{7}{8}</div>
<main>
{9})",
                  say.code() == "zh" ? "zh-Hans" : "en", sha256_in_base64(script),
                  html_text(say(document[0].title)), built_in_configs().at("report/style"),
                  html_contents(document, say), name_of(verdict), is_a_letter ? "" : opening,
                  is_a_letter ? opening : "", html_sections(document, Section::Place::first_page, say),
                  html_sections(document, Section::Place::body, say));
  if (const std::string appendix = html_sections(document, Section::Place::appendix, say);
      !appendix.empty()) {
    html += fmt::format(
        "<section id=\"appendix\"><h2>{}</h2>\n<p>{}</p>\n{}</section>\n", html_text(say(tr("Appendix"))),
        html_text(
            say(tr("These parts are folded. A printout has only those that were opened on the screen."))),
        appendix);
  }
  return html + fmt::format("</main><script>{}</script></body></html>\n", script);
}

}  // namespace shakedown
