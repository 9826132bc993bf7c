#include <archive.h>
#include <archive_entry.h>

#include "analysis/report/document.h"
#include "analysis/report/formats/sheets.h"
#include "lib/core/terminal.h"

namespace shakedown {
namespace {

constexpr const char* office = "http://schemas.openxmlformats.org";

/// "A", "Z", "AA".
std::string column_letters(std::size_t column) {
  return (column < 26 ? "" : column_letters(column / 26 - 1)) + static_cast<char>('A' + column % 26);
}

/// Text is an inline string, which a spreadsheet never takes for a formula.
std::string worksheet_of(const Sheet& sheet, const Language& say) {
  constexpr std::size_t most_rows = std::size_t{1} << 20U;
  constexpr std::size_t longest_text = 32'000;
  // A filter's button covers about three letters of its heading.
  constexpr std::size_t padding = 4;
  const std::size_t widest = sheet.rows[0].size() == 1 ? 160 : 70;
  if (sheet.rows.size() > most_rows)
    throw Error("a workbook holds at most {} rows; use --format csv", most_rows);
  std::vector<std::size_t> widths(sheet.rows[0].size(), 6);
  std::string rows;
  for (const Sheet::Row& row : sheet.rows) {
    const char* style = rows.empty() ? R"( s="1")" : "";
    rows += "<row>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (const Message* message = std::get_if<Message>(&row[column])) {
        const std::string text = say(*message).substr(0, longest_text);
        widths[column] = std::max(widths[column], std::min(width_of(text), widest));
        rows += fmt::format(R"(<c t="inlineStr"{}><is><t xml:space="preserve">{}</t></is></c>)", style,
                            xml_text(text));
      } else {
        const double value = std::get<double>(row[column]);
        rows += std::isfinite(value) ? fmt::format("<c><v>{:.15g}</v></c>", value) : "<c/>";
      }
    }
    rows += "</row>\n";
  }
  std::string columns;
  for (std::size_t column = 0; column < widths.size(); ++column) {
    columns += fmt::format(R"(<col min="{0}" max="{0}" width="{1}" customWidth="1"/>)", column + 1,
                           widths[column] + padding);
  }
  return fmt::format(
      R"(<worksheet xmlns="{}/spreadsheetml/2006/main"><sheetViews><sheetView workbookViewId="0">)"
      R"(<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>)"
      R"(<cols>{}</cols><sheetData>{}</sheetData><autoFilter ref="A1:{}{}"/></worksheet>)",
      office, columns, rows, column_letters(widths.size() - 1), sheet.rows.size());
}

/// Style 0 is plain, and style 1 bold.
std::string styles() {
  return fmt::format(
      R"(<styleSheet xmlns="{}/spreadsheetml/2006/main"><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>)"
      R"(<font><b/><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2"><fill><patternFill patternType="none"/></fill>)"
      R"(<fill><patternFill patternType="gray125"/></fill></fills><borders count="1"><border/></borders>)"
      R"(<cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="2"><xf xfId="0"/><xf xfId="0" fontId="1" applyFont="1"/></cellXfs>)"
      R"(<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>)",
      office);
}

std::string zip_of(const std::map<std::string, std::string>& files) {
  std::string bytes;
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_write_new(), archive_write_free);
  const auto check = [&](la_ssize_t status) {
    if (status < 0) throw Error("the workbook cannot be written: {}", archive_error_string(zip.get()));
  };
  const auto append = [](archive*, void* out, const void* data, std::size_t size) {
    static_cast<std::string*>(out)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  };
  check(archive_write_set_format_zip(zip.get()));
  check(archive_write_set_bytes_per_block(zip.get(), 0));
  check(archive_write_open(zip.get(), &bytes, nullptr, append, nullptr));
  for (const auto& [name, xml] : files) {
    const std::string content = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + xml;
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(content));
    check(archive_write_header(zip.get(), entry.get()));
    check(archive_write_data(zip.get(), content.data(), content.size()));
  }
  check(archive_write_close(zip.get()));
  return bytes;
}

}  // namespace

std::string render_xlsx(const Report& report, const Language& say) {
  const auto link = [](const char* kind, std::size_t id, const std::string& target) {
    return fmt::format(
        R"(<Relationship Id="r{}" Type="{}/officeDocument/2006/relationships/{}" Target="{}"/>)", id, office,
        kind, target);
  };
  const auto links = [](const std::string& all) {
    return fmt::format(R"(<Relationships xmlns="{}/package/2006/relationships">{}</Relationships>)", office,
                       all);
  };
  const auto type = [](const std::string& part, const char* kind) {
    return fmt::format(
        R"(<Override PartName="/xl/{}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"/>)",
        part, kind);
  };
  std::map<std::string, std::string> files;
  std::string tabs;
  std::string targets = link("styles", 0, "styles.xml");
  std::string types = type("workbook.xml", "sheet.main") + type("styles.xml", "styles");
  const FleetFigures figures = figures_by_host(report);
  for (const Sheet& sheet :
       {summary_sheet(report), hosts_sheet(report, figures), findings_sheet(report), results_sheet(report),
        inventory_sheet(report), faults_sheet(report), gpus_sheet(report, figures)}) {
    const std::size_t id = files.size() + 1;
    const std::string part = fmt::format("worksheets/sheet{}.xml", id);
    files["xl/" + part] = worksheet_of(sheet, say);
    tabs += fmt::format(R"(<sheet name="{0}" sheetId="{1}" r:id="r{1}"/>)", say(sheet.name), id);
    targets += link("worksheet", id, part);
    types += type(part, "worksheet");
  }
  files["xl/workbook.xml"] = fmt::format(
      R"(<workbook xmlns="{0}/spreadsheetml/2006/main" xmlns:r="{0}/officeDocument/2006/relationships"><bookViews><workbookView/></bookViews><sheets>{1}</sheets></workbook>)",
      office, tabs);
  files["xl/styles.xml"] = styles();
  files["xl/_rels/workbook.xml.rels"] = links(targets);
  files["_rels/.rels"] = links(link("officeDocument", 1, "xl/workbook.xml"));
  files["[Content_Types].xml"] = fmt::format(
      R"(<Types xmlns="{}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{}</Types>)",
      office, types);
  return zip_of(files);
}

}  // namespace shakedown
