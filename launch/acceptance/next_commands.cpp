#include "launch/acceptance/hand_over.h"
#include "lib/cluster/kubernetes.h"
#include "lib/core/host_list.h"
#include "lib/core/process/process.h"

namespace shakedown {
namespace {

Path own_path() { return fs::read_symlink("/proc/self/exe"); }

/// By its name alone, if that is what the PATH finds.
std::string own_command() {
  std::error_code absent;
  const std::optional<Path> found = find_program("shakedown-accept");
  return found && found->is_absolute() && fs::equivalent(*found, own_path(), absent)
             ? "shakedown-accept"
             : shell_quoted(own_path().string());
}

/// As installed, or in a source tree.
std::optional<Path> slurm_template() {
  for (const char* folder : {"../share/shakedown/launch", "../../launch"}) {
    if (const Path path = own_path().parent_path() / folder / "slurm/acceptance.sbatch"; fs::exists(path))
      return fs::canonical(path);
  }
  return std::nullopt;
}

/// Those of this call that a later one needs too.
std::string launcher_flags(const LauncherOptions& given) {
  const LauncherOptions usual;
  std::string flags;
  if (given.name != usual.name) flags += " --launcher " + given.name;
  if (given.flags != usual.flags)
    flags += " --launcher-flags=" + shell_quoted(without_secrets(given.flags, given));
  if (given.interface != usual.interface) flags += " --mpi-interface " + shell_quoted(given.interface);
  for (const auto& [flag, value] : {std::pair{" --image ", given.kubernetes.image},
                                    {" --namespace ", given.kubernetes.name_space},
                                    {" --pod-patch ", given.kubernetes.pod_patch}})
    if (!value.empty()) flags += flag + shell_quoted(value);
  return flags;
}

}  // namespace

std::string retest_command(const Session& session, const Report& report, const Strings& hosts) {
  const std::string flags =
      fmt::format("--retest {} -o {}{}", shell_quoted(host_list(hosts)), shell_quoted(session.folder.name),
                  launcher_flags(session.launcher.options()));
  if (slurm_allocation().empty()) return own_command() + " " + flags;
  const Strings nodes = plan_retest(session.folder, report, hosts, partners_in(report)).hosts;
  const int gpus = session.folder.record.options.gpus;
  std::string job = fmt::format("-N {} -w {}", nodes.size(), shell_quoted(host_list(nodes)));
  if (const std::string partition = variable("SLURM_JOB_PARTITION"); !partition.empty())
    job += " -p " + shell_quoted(partition);
  if (const std::string account = variable("SLURM_JOB_ACCOUNT"); !account.empty())
    job += " -A " + shell_quoted(account);
  if (gpus > 0) job += fmt::format(" --gpus-per-node {0} --ntasks-per-node {0}", gpus);
  const std::optional<Path> script = slurm_template();
  return script ? fmt::format("sbatch {} {} {}", job, shell_quoted(script->string()), flags)
                : fmt::format("salloc --exclusive {} {} {}", job, own_command(), flags);
}

void print_next_commands(const Session& session, const Report& report) {
  Strings failed;
  Strings waiting;
  for (const HostVerdict& host : report.hosts) {
    if (host.status == Verdict::fail) failed.push_back(host.name);
    if (host.status != Verdict::pass) waiting.push_back(host.name);
  }
  Strings retested = report.exclude;
  for (const Fault& fault : report.faults) {
    if (!fault.where.is_in_a_host() && fault.where.kind < Location::Kind::test)
      for (const std::string& host : fault.hosts) add_once(retested, host);
  }
  if (retested.empty()) return;
  print_line("");
  const bool in_kubernetes = session.launcher.options().name == "kubernetes" || kubernetes_node();
  if (!failed.empty() && !in_kubernetes && find_program("scontrol")) {
    print_line(fmt::format("To drain what failed: scontrol update NodeName={} State=DRAIN Reason=shakedown",
                           shell_quoted(host_list(failed))));
  }
  print_line("After a repair: " + retest_command(session, report, retested));
  if (waiting.empty() || waiting.size() == report.hosts.size()) return;
  waiting.insert(waiting.end(), report.without.begin(), report.without.end());
  print_line(fmt::format("To accept the rest: {} --without {} -o {}", own_command(),
                         shell_quoted(host_list(waiting)), shell_quoted(session.folder.name)));
}

}  // namespace shakedown
