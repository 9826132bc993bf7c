#include "launch/acceptance/run_folder.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>

#include "analysis/import/run_folder/checksums.h"
#include "launch/acceptance/hand_over.h"
#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/units.h"
#include "lib/model/profile/profile_file.h"
#include "lib/results/create.h"

namespace shakedown {
namespace {

Path record_in(const Path& folder) { return folder / "results" / record_name; }

bool holds_a_run(const Path& folder) {
  return fs::exists(record_in(folder)) || fs::exists(folder / "configs/accept.txt");
}

/// What must not change between the calls for one folder. It is kept as configs/accept.txt, for people to
/// read.
std::string settings_of(const AcceptOptions& options, const std::vector<ExpectedHost>& hosts) {
  Strings addresses;
  for (const ExpectedHost& host : hosts) addresses.push_back(host.address);
  return fmt::format(
      "preset: {}\nprofile: {}\nhosts: {}\nGPUs: {}\nnode flags: {}\nrdma flags: {}\nnccl flags: {}\n",
      options.preset, options.profile, join(addresses, " "), options.gpus, options.node_flags,
      options.rdma_flags, options.nccl_flags);
}

constexpr const char* manifests_name = "configs/kubernetes.yaml";

bool holds_only_manifests(const Path& folder) {
  return !holds_a_run(folder) && fs::exists(folder / manifests_name);
}

std::string last_folder() {
  std::string last;
  for (const auto& entry : fs::directory_iterator(".")) {
    const std::string name = entry.path().filename();
    if (name >= "acceptance-0" && name < "acceptance-:" && entry.is_directory() &&
        !holds_only_manifests(name))
      last = std::max(last, name);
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

/// What a killed writer leaves beside the file that it was about to replace.
bool is_a_leftover(const Path& path) {
  const std::string process = path.stem().extension();
  return (path.extension() == ".partial" || path.extension() == ".copy") && !process.empty() &&
         to_unsigned(process.substr(1));
}

bool holds_other_files(const Path& folder) {
  return fs::is_directory(folder) &&
         std::ranges::any_of(fs::recursive_directory_iterator(folder), [&](const fs::directory_entry& entry) {
           return !entry.is_directory() && entry.path() != folder / manifests_name &&
                  entry.path().filename() != ".lock" && !is_a_leftover(entry.path());
         });
}

bool has_measured() {
  const auto is_results = [](const fs::directory_entry& entry) { return entry.path().extension() == ".h5"; };
  return std::ranges::any_of(fs::recursive_directory_iterator("."), is_results);
}

/// A stage can be added to a folder. From then on it is a part of that run, with or without its flag.
void add_stages(AcceptOptions& kept, const AcceptOptions& given, const std::string& folder) {
  if (given.soak_s > 0 && kept.soak_s > 0 && given.soak_s != kept.soak_s)
    throw Error("{} already has a soak of {}", folder, format_duration(kept.soak_s));
  if (!given.directory.empty() && !kept.directory.empty() &&
      (given.directory != kept.directory || given.storage_flags != kept.storage_flags)) {
    throw Error("{} already tests the storage in {}, with {}", folder, kept.directory,
                kept.storage_flags.empty() ? "no --storage-flags" : kept.storage_flags);
  }
  if (!given.workload.empty() && !kept.workload.empty() && given.workload != kept.workload)
    throw Error("{} already has the workload {}", folder, kept.workload);
  kept.soak_s = std::max(kept.soak_s, given.soak_s);
  for (const auto option : {&AcceptOptions::directory, &AcceptOptions::storage_flags,
                            &AcceptOptions::workload, &AcceptOptions::rails})
    if (!(given.*option).empty()) kept.*option = given.*option;
}

}  // namespace

RunFolder::RunFolder(const Request& request, const std::vector<ExpectedHost>& hosts) {
  const std::string settings = settings_of(request.options, hosts);
  name = request.folder.empty() ? choose_folder(settings, request.start_anew) : request.folder;
  const Path bundle = bundle_of(name);
  if (holds_a_run(name)) {
    if (request.start_anew) throw Error("{} already holds a run", name);
  } else if (holds_other_files(name)) {
    throw Error("{} is not empty, and holds no run of accept", name);
  } else if (const std::optional<Path> aside = move_aside(bundle)) {
    print_line("The bundle of an earlier run is now in " + aside->string());
  }
  record = {.options = request.options, .hosts = hosts, .attempts = {{}}};
  const bool resumes = holds_a_run(name);
  open(request);
  // No GPU was seen by a call that reached no host.
  if (resumes && record.options.gpus == 0 && !has_measured()) {
    record.options.gpus = request.options.gpus;
    write_file("configs/accept.txt", settings_of(record.options, record.hosts));
  }
  if (Strings changed = split(settings_of(record.options, record.hosts), "\n");
      changed != split(settings, "\n")) {
    std::erase_if(changed, [&](const std::string& line) { return has(split(settings, "\n"), line); });
    throw Error("{} was started with other options ({})", name, join(changed, "; "));
  }
  add_stages(record.options, request.options, name);
  if (resumes) print_line("Resuming " + name);
}

RunFolder::RunFolder(const Request& request) : name(request.folder.empty() ? last_folder() : request.folder) {
  if (name.empty() || !holds_a_run(name)) {
    throw Error(
        "--retest and --without work on an earlier run, and there is none here. Name its folder with -o");
  }
  static_cast<void>(bundle_of(name));
  open(request);
  print_line("Adding to " + name);
}

void RunFolder::open(const Request& request) {
  for (const char* part : {"configs", "logs", "reports", "results", "snapshots"})
    fs::create_directories(Path(name) / part);
  // On NFS, only a lock on a file reaches the other clients.
  lock_.emplace(Path(name) / ".lock", O_RDWR | O_CREAT);
  if (::flock(lock_->descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) throw Error("another accept is using {}", name);
    print_line(name + " cannot be locked, so nothing keeps a second accept from using it");
  }
  path = (variable("PWD", fs::current_path()) / Path(name)).lexically_normal();
  std::error_code stale;
  if (!fs::equivalent(path, name, stale)) path = fs::absolute(name);
  fs::current_path(name);
  for (const Path& file : {record_in("."), Path(checksums_name)}) saved_[file] = content_of(file);
  if (fs::exists(record_in("."))) {
    const std::optional<AcceptRecord> stored = parse_record(content_of(record_in(".")));
    if (!stored || stored->attempts.empty()) throw Error("{} is damaged", record_in(name).string());
    record = *stored;
  } else if (fs::exists("configs/accept.txt")) {
    record = record_of_earlier_release();
  }
  const auto has_stage = [&](const char* stage) {
    return !record.attempts.empty() &&
           std::ranges::count(record.attempts[0].stages, stage, &StageRecord::name) > 0;
  };
  record.options.node_check_is_whole = has_stage("node_check") && !has_stage("stress");
  if (record.cluster.empty()) record.cluster = printable(variable("SLURM_CLUSTER_NAME"));
  if (!request.cluster_name.empty()) record.cluster = request.cluster_name;
  std::vector<Path> leftovers;
  std::ranges::copy_if(fs::recursive_directory_iterator("."), std::back_inserter(leftovers), is_a_leftover);
  for (const Path& leftover : leftovers) fs::remove(leftover);
}

void RunFolder::save() const {
  fs::remove(checksums_name);
  write_file(record_in("."), to_text(record, 1) + "\n");
  if (!fs::exists("configs/accept.txt"))
    write_file("configs/accept.txt", settings_of(record.options, record.hosts));
}

void RunFolder::restore() const {
  for (const auto& [file, content] : saved_)
    content.empty() ? void(fs::remove(file)) : write_file(file, content);
}

std::optional<Profile> RunFolder::profile() const {
  if (record.options.profile.empty()) return std::nullopt;
  return parse_profile(content_of("configs/profile.yaml"), "configs/profile.yaml");
}

Path write_manifests(const Request& request, const std::string& manifests) {
  const Path folder = request.folder.empty() ? choose_folder("", true) : request.folder;
  if (fs::exists(folder / checksums_name)) {
    throw Error("{} holds a run, whose checksums a new file would spoil. Name another folder with -o",
                folder.string());
  }
  Path file = folder / manifests_name;
  fs::create_directories(file.parent_path());
  write_file(file, manifests);
  return file;
}

bool has_content(const Path& path) {
  // A change to the folder renews what the client knows of it, and opening a file what it knows of that.
  const Path mark = fmt::format("{}.{}.partial", path.string(), ::getpid());
  static_cast<void>(Descriptor(::open(mark.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)));
  ::unlink(mark.c_str());
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file && ::lseek(file.get(), 0, SEEK_END) > 0;
}

}  // namespace shakedown
