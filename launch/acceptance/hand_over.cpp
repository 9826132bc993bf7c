#include <fcntl.h>
#include <unistd.h>

#include "launch/acceptance/acceptance.h"
#include "lib/core/host_list.h"
#include "lib/core/json.h"

namespace shakedown {

namespace {

void print_what_is_left(const std::string& folder) try {
  Strings failed;
  const Json report = parse_json(content_of("reports/report.json"));
  for (const Json& host : report.at("hosts"))
    if (host.at("status") == "FAIL") failed.push_back(host.at("name"));
  if (failed.empty()) return;
  const std::string hosts = shell_quoted(host_list(failed));
  print_line("");
  print_line(
      fmt::format("To drain what failed: scontrol update NodeName={} State=DRAIN Reason=shakedown", hosts));
  print_line(fmt::format("After a repair: accept --retest {} -o {}", hosts, shell_quoted(folder)));
  if (failed.size() < report.at("hosts").size()) {
    print_line(
        fmt::format("To judge the rest: analyze {} --complete --without {}", shell_quoted(folder), hosts));
  }
} catch (const std::exception& error) {
  print_problem("accept", fmt::format("reports/report.json: {}", error.what()));
}

}  // namespace

int hand_over(const std::string& folder) {
  constexpr int incomplete = static_cast<int>(ExitCode::incomplete);
  const auto analyze = [](const std::string& flags, int output, int errors = STDERR_FILENO) {
    Strings command = split("results --complete " + flags, " ");
    command.insert(command.begin(), our_program("analyze"));
    return run_child(command, output, errors);
  };
  // What it cannot read is said once.
  const File nothing("/dev/null", O_WRONLY);
  int verdict = analyze("--full", File("reports/report.txt", O_WRONLY | O_CREAT | O_TRUNC).descriptor(),
                        nothing.descriptor());
  for (const char* form :
       {"json -o reports/report.json", "csv -o reports/report.csv", "xlsx -o reports/report.xlsx",
        "html -o reports/report.html", "html --lang zh -o reports/report.zh.html",
        "markdown -o reports/report.md", "markdown --lang zh -o reports/report.zh.md"}) {
    const int status = analyze(fmt::format("--format {}", form), nothing.descriptor());
    if (status != verdict && verdict != static_cast<int>(ExitCode::fail)) verdict = incomplete;
  }
  const std::string pack = R"(
      find . -type f ! -path ./MANIFEST.sha256 -printf '%P\0' | sort -z | xargs -0 sha256sum -- >MANIFEST.sha256 &&
      tar -czf "../$0.tar.gz.partial" -C .. -- "$0" && mv -- "../$0.tar.gz"{.partial,})";
  const bool packed = run_child({"bash", "-o", "pipefail", "-c", pack, fs::current_path().filename()},
                                STDOUT_FILENO, STDERR_FILENO) == 0;
  print_line("");
  print_line("The report is " + folder + "/reports/report.html");
  if (packed) {
    print_line("The bundle is " + folder.substr(0, folder.find_last_not_of('/') + 1) + ".tar.gz");
    print_line(
        "  'analyze BUNDLE --complete' judges it; unpacked, 'sha256sum -c MANIFEST.sha256' verifies it");
  }
  print_line("");
  analyze("--format summary", STDOUT_FILENO);
  print_what_is_left(folder);
  if (packed) return verdict;
  print_problem("accept", "the bundle could not be written; the run folder has everything");
  return verdict == 0 ? incomplete : verdict;
}

}  // namespace shakedown
