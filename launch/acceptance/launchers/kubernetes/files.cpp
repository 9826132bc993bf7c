#include "launch/acceptance/launchers/kubernetes/files.h"

#include "analysis/import/archive.h"
#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// The end of kubectl does not end what it started in the pod.
constexpr std::string_view stop_mpirun = R"sh(
cd /run/shakedown
if [ -e mpirun.pid ]; then
  read -r pid <mpirun.pid; rm mpirun.pid
  if kill $pid 2>/dev/null; then
    for _ in 1 2 3 4 5 6 7 8; do kill -0 $pid 2>/dev/null && sleep 1; done
    kill -KILL $pid 2>/dev/null && sleep 2
  fi
fi
)sh";

/// Each rank keeps its logs in its own pod. Those of a pod that has gone are lost with it.
constexpr std::string_view gather_logs = R"sh(
cat >gather <<'END'
ssh -n -F ssh_config "$1" "cd /run/shakedown; [ \$(cat node) = $(cat node) ] && exit
  cd work; find . -name '*.evidence' -prune | tar -cf - -T - --remove-files" | tar -xf - -C work
END
sed -n 's/^Host \([^*]\)/\1/p' ssh_config | xargs -n 1 -P 32 timeout 60 sh gather >/dev/null 2>&1
)sh";

constexpr std::string_view ssh_settings = R"(Host *
  Port 2222
  IdentityFile /run/shakedown/key
  IdentitiesOnly yes
  BatchMode yes
  HostKeyAlias pods
  UserKnownHostsFile /run/shakedown/known_hosts
  StrictHostKeyChecking yes
  ConnectTimeout 20
)";

constexpr std::array written_folders{"results", "snapshots", "logs"};

bool names_a_file(const std::string& word) {
  std::error_code no_path;
  return fs::is_regular_file(word, no_path);
}

bool is_in_a_written_folder(const Path& path) {
  return path.has_parent_path() && path == path.lexically_normal() &&
         has(written_folders, path.begin()->string());
}

}  // namespace

std::string as_in_the_pod(const std::string& word) {
  return word.starts_with('/') && names_a_file(word) ? Path(word).lexically_normal().relative_path().string()
                                                     : word;
}

std::string prepare_pod(const Kubectl& kubectl, const std::string& pod,
                        const std::map<std::string, std::string>& addresses, const Environment& settings,
                        const Strings& program) {
  std::string hosts;
  for (const auto& [host, address] : addresses)
    hosts += fmt::format("Host {}\n  HostName {}\n", host, address);
  std::string exports;
  for (const auto& [name, value] : settings)
    exports += fmt::format("export {}\n", shell_quoted(fmt::format("{}={}", name, value)));
  Strings folders{"."};
  Strings packing{"tar", "-chf", "-", "--files-from=/dev/null"};
  for (const std::string& word : program) {
    if (is_in_a_written_folder(word)) folders.push_back(shell_quoted(Path(word).parent_path().string()));
    if (names_a_file(word)) packing.push_back((Path(".") / word).lexically_normal());
  }
  // A variable may hold a secret, so the script goes to standard input and not into the command.
  const std::string script = fmt::format(
      "{}\nset -e\nprintf %s {} >ssh_config\nprintf %s {} >settings\ncd work\nrm -rf ./*\nmkdir -p {}\n",
      stop_mpirun, shell_quoted(hosts + std::string(ssh_settings)), shell_quoted(exports),
      join(folders, " "));
  const MemoryFile archive;
  const MemoryFile errors;
  if (run_child({packing}, archive.descriptor(), errors.descriptor()) != 0)
    return "tar failed: " + errors.content();
  Kubectl::Outcome outcome = kubectl.run({"exec", "-i", pod, "--", "sh"}, script);
  if (outcome.status == 0) {
    outcome = kubectl.run(
        {"exec", "-i", pod, "--", "tar", "-xmf", "-", "--no-same-owner", "-C", "/run/shakedown/work"},
        archive.content(), 600);
  }
  return outcome.status == 0 ? "" : "the files could not be sent to the pod: " + outcome.complaint();
}

std::string fetch_from_pod(const Kubectl& kubectl, const std::string& pod, int patience_s) try {
  const std::string script =
      fmt::format("{}{}cd work && tar -czf - --exclude='*.lock' -- *", stop_mpirun, gather_logs);
  const Kubectl::Outcome outcome =
      kubectl.run({"exec", pod, "--", "sh", "-c", script}, "", std::max(patience_s, 120));
  if (outcome.status != 0) throw Error("{}", outcome.complaint());
  // Nothing is replaced until all has arrived whole.
  std::map<Path, std::string> files;
  Archive archive{std::string_view(outcome.output)};
  std::vector<char> block(mib);
  while (const std::optional<Archive::Member> member = archive.next()) {
    if (!member->regular || !is_in_a_written_folder(member->name)) continue;
    std::string& content = files[member->name];
    while (const std::size_t count = archive.read(block)) content.append(block.data(), count);
  }
  for (const auto& [path, content] : files) {
    fs::create_directories(path.parent_path());
    write_file(path, content);
  }
  return "";
} catch (const Error& error) {
  return fmt::format("the results could not be fetched from the pod: {}", error.what());
}

}  // namespace shakedown
