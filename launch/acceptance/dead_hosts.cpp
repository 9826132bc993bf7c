#include <fcntl.h>
#include <unistd.h>

#include "analysis/import/accept_notes.h"
#include "launch/acceptance/acceptance.h"
#include "lib/core/files/temporary_folder.h"
#include "lib/core/host_list.h"
#include "lib/core/process/process.h"

namespace shakedown {
namespace {

/// Launches on each set of hosts at once, by the launcher itself, and returns the sets on which that failed.
std::vector<Strings> silent_among(const std::vector<Strings>& sets, Launcher launcher, int patience_s) {
  constexpr std::size_t at_once = 32;
  const TemporaryFolder answers;
  const auto answer_of = [&](std::size_t index) { return (answers.path() / std::to_string(index)).string(); };
  for (std::size_t first = 0; first < sets.size() && !interrupted(); first += at_once) {
    std::string script;
    for (std::size_t index = first; index < std::min(sets.size(), first + at_once); ++index) {
      launcher.hosts = sets[index];
      Strings words = launcher.command(1, {"true"});
      for (std::string& word : words) word = shell_quoted(word);
      script += fmt::format("{{ timeout -k 2 {} {} && : >{}; }} &\n", patience_s, join(words, " "),
                            shell_quoted(answer_of(index)));
    }
    write_file(answers.path() / "script", script + "wait\n");
    const File nothing("/dev/null", O_WRONLY);
    run_child({"sh", answers.path() / "script"}, nothing.descriptor(), nothing.descriptor(),
              [] { return !interrupted(); });
  }
  std::vector<Strings> silent;
  for (std::size_t index = 0; index < sets.size() && !interrupted(); ++index)
    if (!fs::exists(answer_of(index))) silent.push_back(sets[index]);
  return silent;
}

}  // namespace

Strings dead_hosts(const Launcher& launcher, std::optional<int> patience_s) {
  const int wait_s = std::min(patience_s.value_or(30), 30);
  if (launcher.hosts.size() < 2 || silent_among({launcher.hosts}, launcher, wait_s).empty()) return {};
  std::vector<Strings> silent;
  for (const std::string& host : launcher.hosts) silent.push_back({host});
  // Twice, since launchers that start together can trip over each other.
  for (int attempt = 0; attempt < 2; ++attempt) silent = silent_among(silent, launcher, wait_s);
  Strings dead;
  for (const Strings& alone : silent) dead.push_back(alone[0]);
  if (dead.size() < launcher.hosts.size() && (dead.size() < 2 || dead.size() + 1 < launcher.hosts.size()))
    return dead;
  print_line(
      fmt::format("{} of {} hosts do not answer, so the fault is more likely this machine's, its network's "
                  "or the launcher's",
                  dead.size(), launcher.hosts.size()));
  return {};
}

void shed_dead_hosts(Pass& pass, const Strings& more) {
  const Path note = pass.results / "dead-hosts.txt";
  const std::string noted = content_of(note);
  Strings dead = noted.empty() ? Strings{} : expand_hosts(trim(noted).substr(dead_hosts_note.size()));
  if (!more.empty())
    print_line(fmt::format("No answer from {}. Going on with the other hosts", host_list(more)));
  for (const std::string& host : more) add_once(dead, host);
  if (dead.empty()) return;
  write_file(note, fmt::format("{}{}\n", dead_hosts_note, host_list(dead)));
  const auto is_dead = [&](const std::string& host) { return has(dead, host); };
  std::erase_if(pass.launcher.hosts, is_dead);
  if (pass.node_hosts) std::erase_if(*pass.node_hosts, is_dead);
  // An empty list would mean this machine.
  if (pass.launcher.hosts.empty()) throw Error("none of the hosts is left");
}

}  // namespace shakedown
