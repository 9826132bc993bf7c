#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>

#include "analysis/import/accept_notes.h"
#include "launch/acceptance/acceptance.h"
#include "lib/core/clock.h"
#include "lib/core/units.h"
#include "lib/results/create.h"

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

std::string last_folder() {
  std::string last;
  for (const auto& entry : fs::directory_iterator(".")) {
    const std::string name = entry.path().filename();
    if (name >= "acceptance-0" && name < "acceptance-:" && entry.is_directory()) last = std::max(last, name);
  }
  return last;
}

std::string choose_folder(const std::string& settings, bool start_anew) {
  std::string last = last_folder();
  const bool unfinished = !last.empty() && !fs::exists(last + "/logs/finished");
  if (unfinished && !start_anew && content_of(last + "/configs/accept.txt") == settings) return last;
  for (;; sleep_seconds(1)) {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    std::string name = fmt::format("acceptance-{:%Y%m%d-%H%M%S}", *::localtime_r(&now, &local));
    if (!fs::exists(name)) return name;
  }
}

/// A stage can be added to a folder. From then on it is a part of that run, with or without its flag. Returns
/// what was given for it then.
std::string first_given(const Path& record, const std::string& given) {
  if (!fs::exists(record) && !given.empty()) write_file(record, given);
  return content_of(record);
}

void restore_soak_option(Request& request) {
  const std::string kept =
      first_given("configs/soak.txt", request.soak_s > 0 ? fmt::format("{}\n", request.soak_s) : "");
  if (kept.empty()) return;
  if (request.soak_s > 0 && request.soak_s != parse_duration(kept))
    throw Error("{} already has a soak of {}", request.folder, format_duration(parse_duration(kept)));
  request.soak_s = parse_duration(kept);
}

void restore_storage_option(Request& request) {
  const bool is_new = !fs::exists("configs/storage.txt");
  const std::string flags = first_given("configs/storage-flags.txt", is_new ? request.storage_flags : "");
  const std::string directory = first_given("configs/storage.txt", request.directory);
  if (!request.directory.empty() && (request.directory != directory || request.storage_flags != flags)) {
    throw Error("{} already tests the storage in {}, with {}", request.folder, directory,
                flags.empty() ? "no --storage-flags" : flags);
  }
  request.directory = directory;
  request.storage_flags = flags;
}

void note_cluster_name(const Request& request) {
  const Path note = "results/cluster.txt";
  const std::string usual = fs::exists(note) ? "" : printable(variable("SLURM_CLUSTER_NAME"));
  const std::string& name = request.cluster_name.empty() ? usual : request.cluster_name;
  if (!name.empty()) write_file(note, fmt::format("{}{}\n", cluster_note, name));
}

}  // namespace

void recall_run(Request& request) {
  if (request.folder.empty()) request.folder = last_folder();
  const Path configs = Path(request.folder) / "configs";
  if (request.folder.empty() || !fs::exists(configs / "accept.txt"))
    throw Error("--retest adds to an earlier run, and there is none here. Name its folder with -o");
  std::map<std::string, std::string> settings;
  for (const std::string& line : split(content_of(configs / "accept.txt"), "\n"))
    settings[line.substr(0, line.find(':'))] = line.substr(std::min(line.size(), line.find(':') + 2));
  request.preset = settings["preset"];
  request.profile = settings["profile"];
  request.gpus = parse_integer(settings["GPUs"], 0);
  request.node_flags = settings["node flags"];
  request.rdma_flags = settings["rdma flags"];
  request.nccl_flags = settings["nccl flags"];
  request.limits = content_of(configs / "profile.yaml");
  request.captures_topology = false;
}

File open_run_folder(Request& request) {
  const bool retests = !request.retest.empty();
  const std::string settings =
      retests ? content_of(Path(request.folder) / "configs/accept.txt") : settings_of(request);
  if (request.folder.empty()) request.folder = choose_folder(settings, request.start_anew);
  const Path folder = request.folder;
  const Path bundle = bundle_of(folder);
  if (fs::exists(folder / "configs/accept.txt")) {
    if (request.start_anew) throw Error("{} already holds a run", request.folder);
    if (const std::string earlier = content_of(folder / "configs/accept.txt"); earlier != settings) {
      Strings changed = split(earlier, "\n");
      std::erase_if(changed, [&](const std::string& line) { return has(split(settings, "\n"), line); });
      throw Error("{} was started with other options ({})", request.folder, join(changed, "; "));
    }
    print_line((retests ? "Adding to " : "Resuming ") + request.folder);
  } else if (fs::is_directory(folder) && !fs::is_empty(folder)) {
    throw Error("{} is not empty, and holds no run of accept", request.folder);
  } else if (const std::optional<Path> aside = move_aside(bundle)) {
    print_line("The bundle of an earlier run is now in " + aside->string());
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
  restore_soak_option(request);
  restore_storage_option(request);
  note_cluster_name(request);
  if (!request.profile.empty()) write_file("configs/profile.yaml", request.limits);
  if (!retests) fs::remove("logs/finished");
  return lock;
}

}  // namespace shakedown
