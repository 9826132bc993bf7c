#include "launch/acceptance/hand_over.h"

#include <iostream>

#include "analysis/report/document.h"
#include "analysis/report/sections.h"

namespace shakedown {
namespace {

void hide_secrets_in_logs(const LauncherOptions& launcher) {
  for (const char* part : {"logs", "snapshots"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(part)) {
      if (entry.path().extension() != ".txt") continue;
      const std::string original = content_of(entry.path());
      if (const std::string text = without_secrets(original, launcher); text != original)
        write_file(entry.path(), text);
    }
  }
}

void write_reports(const Report& report) {
  const Document document = compose_handover(report);
  const Document certificate = compose_certificate(report);
  for (const std::string code : {"en", "zh"}) {
    const Language say(code);
    const auto file = [&](const char* stem, const char* ending) {
      return fmt::format("reports/{}{}.{}", stem, code == "en" ? "" : "." + code, ending);
    };
    write_file(file("report", "html"), render_html(document, report.verdict, say));
    write_file(file("report", "md"), render_markdown(document, say));
    write_file(file("report", "xlsx"), render_xlsx(report, say));
    write_file(file("certificate", "html"), render_html(certificate, report.verdict, say));
    for (const auto& [vendor, stem] :
         {std::pair{Party::network_vendor, "letter-network"}, {Party::hardware_vendor, "letter-hardware"}}) {
      // A retest may have closed all the faults of an earlier letter.
      const std::optional<Document> letter = compose_letter(report, vendor);
      letter ? write_file(file(stem, "txt"), render_text(*letter, say)) : void(fs::remove(file(stem, "txt")));
    }
  }
  write_file("reports/report.txt", render_text(compose(report), Language("en")));
  write_file("reports/report.json", render_json(report));
  write_file("reports/report.csv", render_csv(report));
}

}  // namespace

void report_so_far(const Session& session) try {
  const Assessment assessed;
  const Report& report = assessed.report;
  const Language english("en");
  write_file("reports/interim.html", render_html(compose_handover(report), report.verdict, english));
  write_file("reports/interim.json", render_json(report));
  print_line("== interim report: " + (Path(session.folder.name) / "reports/interim.html").string());
  if (report.faults.empty()) {
    print_line("No fault so far. The long stages are still to come");
    return;
  }
  print_line("Repairs can begin on these faults. The long stages are still to come");
  fmt::print("{}", render_text({fault_list(report)}, english, Terminal::of_output()));
  std::cout << std::flush;
} catch (const std::exception& error) {
  print_problem("accept", std::string("there is no interim report: ") + error.what());
}

int hand_over(const Session& session, const Report& report) {
  const std::string& folder = session.folder.name;
  std::string problem;
  print_line("");
  try {
    session.folder.save();
    hide_secrets_in_logs(session.launcher.options());
    write_reports(report);
    print_line("The report is " + (Path(folder) / "reports/report.html").string());
    print_line("  The certificate, and a letter for each vendor that has a fault, are beside it");
    write_bundle();
    print_line("The bundle is " + folder.substr(0, folder.find_last_not_of('/') + 1) + ".tar.gz");
    print_line("  'analyze BUNDLE --complete' judges it and verifies its checksums");
  } catch (const std::exception& error) {
    problem = error.what();
  }
  print_line("");
  fmt::print("{}", render_text(compose_summary(report), Language("en"), Terminal::of_output()));
  print_next_commands(session, report);
  if (problem.empty()) return static_cast<int>(report.verdict);
  print_problem("accept", problem +
                              ". The reports and the bundle are not up to date. The results are kept: fix "
                              "that, and run the same command again");
  return static_cast<int>(report.verdict == Verdict::pass ? Verdict::incomplete : report.verdict);
}

}  // namespace shakedown
