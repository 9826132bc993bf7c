#include <archive.h>
#include <archive_entry.h>

#include "analysis/report/document.h"
#include "analysis/report/formats/sheets.h"

namespace shakedown {
namespace {

constexpr const char* office = "http://schemas.openxmlformats.org";

/// Text is an inline string, which a spreadsheet never takes for a formula.
std::string worksheet_of(const Sheet& sheet) {
  constexpr std::size_t most_rows = std::size_t{1} << 20U;
  constexpr std::size_t longest_text = 32'000;
  if (sheet.rows.size() > most_rows)
    throw Error("a workbook holds at most {} rows; use --format csv", most_rows);
  std::string xml = fmt::format(
      R"(<worksheet xmlns="{}/spreadsheetml/2006/main"><cols><col min="1" max="{}" width="18" customWidth="1"/></cols><sheetData>)",
      office, sheet.rows[0].size());
  for (const Sheet::Row& row : sheet.rows) {
    xml += "<row>";
    for (const Sheet::Cell& cell : row) {
      if (const std::string* text = std::get_if<std::string>(&cell)) {
        xml += fmt::format(R"(<c t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>)",
                           xml_text(text->substr(0, longest_text)));
      } else {
        xml += std::isfinite(std::get<double>(cell)) ? fmt::format("<c><v>{}</v></c>", std::get<double>(cell))
                                                     : "<c/>";
      }
    }
    xml += "</row>\n";
  }
  return xml + "</sheetData></worksheet>";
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

std::string render_xlsx(const Report& report) {
  Sheet summary{"Summary",
                {{"verdict", report.headline().english()},
                 {"scope", report.scope.english()},
                 {"profile", report.profile ? report.profile->name : ""}}};
  for (const Message& caution : report.cautions) summary.rows.push_back({"caution", caution.english()});
  for (const Message& missing : report.missing) summary.rows.push_back({"missing", missing.english()});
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
  std::string targets;
  std::string types = type("workbook.xml", "sheet.main");
  for (const Sheet& sheet : {summary, hosts_sheet(report), findings_sheet(report), results_sheet(report),
                             inventory_sheet(report), faults_sheet(report)}) {
    const std::size_t id = files.size() + 1;
    const std::string part = fmt::format("worksheets/sheet{}.xml", id);
    files["xl/" + part] = worksheet_of(sheet);
    tabs += fmt::format(R"(<sheet name="{0}" sheetId="{1}" r:id="r{1}"/>)", sheet.name, id);
    targets += link("worksheet", id, part);
    types += type(part, "worksheet");
  }
  files["xl/workbook.xml"] = fmt::format(
      R"(<workbook xmlns="{0}/spreadsheetml/2006/main" xmlns:r="{0}/officeDocument/2006/relationships"><sheets>{1}</sheets></workbook>)",
      office, tabs);
  files["xl/_rels/workbook.xml.rels"] = links(targets);
  files["_rels/.rels"] = links(link("officeDocument", 1, "xl/workbook.xml"));
  files["[Content_Types].xml"] = fmt::format(
      R"(<Types xmlns="{}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{}</Types>)",
      office, types);
  return zip_of(files);
}

}  // namespace shakedown
