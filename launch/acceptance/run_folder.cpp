#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>

#include "launch/acceptance/acceptance.h"
#include "lib/core/clock.h"

namespace shakedown {
namespace {

/// What must not change between the calls for one folder. Folders on disk hold it, so its form is fixed.
std::string settings_of(const Request& request) {
  const std::string machine =
      variable("HOSTNAME", read_system_file("/proc/sys/kernel/hostname").value_or(""));
  const Strings& hosts = request.launcher.hosts;
  return fmt::format(
      "preset: {}\nprofile: {}\nhosts: {}\nGPUs: {}\nnode flags: {}\nrdma flags: {}\nnccl flags: {}\n",
      request.preset, request.profile,
      hosts.empty() ? variable("SLURM_JOB_NODELIST", machine) : join(hosts, " "), *request.gpus,
      request.node_flags, request.rdma_flags, request.nccl_flags);
}

std::string choose_folder(const std::string& settings, bool start_anew) {
  std::string last;
  for (const auto& entry : fs::directory_iterator(".")) {
    const std::string name = entry.path().filename();
    if (name >= "acceptance-0" && name < "acceptance-:" && entry.is_directory()) last = std::max(last, name);
  }
  const bool unfinished = !last.empty() && !fs::exists(last + "/logs/finished");
  if (unfinished && !start_anew && content_of(last + "/configs/accept.txt") == settings) return last;
  for (;; sleep_seconds(1)) {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    std::string name = fmt::format("acceptance-{:%Y%m%d-%H%M%S}", *::localtime_r(&now, &local));
    if (!fs::exists(name)) return name;
  }
}

}  // namespace

File open_run_folder(Request& request) {
  const std::string settings = settings_of(request);
  if (request.folder.empty()) request.folder = choose_folder(settings, request.start_anew);
  const Path folder = request.folder;
  if (fs::exists(folder / "configs/accept.txt")) {
    if (request.start_anew) throw Error("{} already holds a run", request.folder);
    if (const std::string earlier = content_of(folder / "configs/accept.txt"); earlier != settings) {
      Strings changed = split(earlier, "\n");
      std::erase_if(changed, [&](const std::string& line) { return has(split(settings, "\n"), line); });
      throw Error("{} was started with other options ({})", request.folder, join(changed, "; "));
    }
    print_line("Resuming " + request.folder);
  } else if (fs::is_directory(folder) && !fs::is_empty(folder)) {
    throw Error("{} is not empty, and holds no run of accept", request.folder);
  }
  for (const char* part : {"configs", "logs", "reports", "results", "snapshots"}) {
    fs::create_directories(folder / part);
  }
  File lock(folder / "configs", O_RDONLY);
  if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error("another accept is using {}", request.folder);
  }
  fs::current_path(folder);
  // mpirun sends the other hosts to PWD, which may be the only name by which they know the folder.
  ::setenv("PWD", (variable("PWD") / folder).lexically_normal().c_str(), 1);  // NOLINT(*-mt-unsafe)
  write_file("configs/accept.txt", settings);
  if (!request.profile.empty()) write_file("configs/profile.yaml", request.limits);
  fs::remove("logs/finished");
  return lock;
}

}  // namespace shakedown
