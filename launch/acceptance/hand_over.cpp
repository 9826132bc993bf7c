#include "launch/acceptance/hand_over.h"

#include <iostream>

#include "analysis/report/document.h"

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
  for (const std::string code : {"en", "zh"}) {
    const Language say(code);
    const std::string stem = code == "en" ? "reports/report" : "reports/report." + code;
    write_file(stem + ".html", render_html(document, report.verdict, say));
    write_file(stem + ".md", render_markdown(document, say));
  }
  write_file("reports/report.txt", render_text(compose(report), Language("en")));
  write_file("reports/report.json", render_json(report));
  write_file("reports/report.csv", render_csv(report));
  write_file("reports/report.xlsx", render_xlsx(report));
}

}  // namespace

void report_so_far(const Session& session) try {
  const Assessment assessed;
  const Report& report = assessed.report;
  const Language english("en");
  write_file("reports/interim.html", render_html(compose(report), report.verdict, english));
  write_file("reports/interim.json", render_json(report));
  print_line("== interim report: " + (Path(session.folder.name) / "reports/interim.html").string());
  if (report.faults.empty()) {
    print_line("No fault so far. The long stages are still to come");
    return;
  }
  print_line("Repairs can begin on these faults. The long stages are still to come");
  for (const Fault& fault : report.faults) {
    fmt::print("{}",
               Terminal::of_output().paragraph(fmt::format("{} ({}): {}", fault.where.text().english(),
                                                           name_of(fault.action), fault.summary.english()),
                                               2));
  }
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
                              ". The reports and the bundle are not up to date. The results are kept: mend "
                              "that, and run the same command again");
  return static_cast<int>(report.verdict == Verdict::pass ? Verdict::incomplete : report.verdict);
}

}  // namespace shakedown
