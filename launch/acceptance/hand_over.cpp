#include <fcntl.h>
#include <unistd.h>

#include "analysis/import/archive.h"
#include "launch/acceptance/acceptance.h"
#include "lib/core/host_list.h"
#include "lib/core/json.h"
#include "lib/core/secrets.h"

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

/// A launcher may quote its flags in what it prints.
void hide_secrets_in_logs(const Launcher& launcher) {
  // A shorter one is no secret, and would be found in other words.
  constexpr std::size_t least_bytes = 8;
  const Strings hidden = recordable_flags(split(launcher.flags, " \t\n")).hidden;
  for (const char* part : {"logs", "snapshots"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(part)) {
      if (entry.path().extension() != ".txt") continue;
      const std::string original = content_of(entry.path());
      std::string text = original;
      for (const std::string& value : hidden) {
        for (std::size_t at = 0;
             value.size() >= least_bytes && (at = text.find(value, at)) != std::string::npos;
             at += hidden_value.size())
          text.replace(at, value.size(), hidden_value);
      }
      if (text != original) write_file(entry.path(), text);
    }
  }
}

bool is_a_bundle(const Path& file, const Path& name) try {
  Archive archive(file);
  while (const std::optional<Archive::Member> member = archive.next())
    if (member->name == name / "configs/accept.txt") return true;
  return false;
} catch (const std::exception&) {
  return false;
}

/// Of the working folder.
bool write_bundle() try {
  const Path bundle = bundle_of(".");
  const std::string pack = R"(
      find . -type f ! -path ./MANIFEST.sha256 -printf '%P\0' | sort -z | xargs -0 sha256sum -- >MANIFEST.sha256 &&
      tar -czf "$1.$$.partial" -C .. -- "$0" && mv -- "$1.$$.partial" "$1" || { rm -f -- "$1.$$.partial"; exit 1; })";
  return run_child({"bash", "-o", "pipefail", "-c", pack, fs::current_path().filename(), bundle},
                   STDOUT_FILENO, STDERR_FILENO) == 0;
} catch (const Error& error) {
  print_problem("accept", error.what());
  return false;
}

}  // namespace

Path bundle_of(const Path& folder) {
  Path whole = fs::weakly_canonical(fs::absolute(folder));
  if (!whole.has_filename()) whole = whole.parent_path();
  Path bundle = whole.string() + ".tar.gz";
  if (fs::exists(fs::symlink_status(bundle)) && !is_a_bundle(bundle, whole.filename())) {
    throw Error(
        "the bundle would overwrite {}, which accept did not write. Move it, or name another folder with -o",
        bundle.string());
  }
  return bundle;
}

int hand_over(const Request& request) {
  const std::string& folder = request.folder;
  hide_secrets_in_logs(request.launcher);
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
  const bool packed = write_bundle();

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
