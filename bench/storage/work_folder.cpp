#include "bench/storage/work_folder.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/process/process.h"
#include "lib/core/units.h"
#include "lib/runner/supervisor/watchdog.h"

namespace shakedown {
namespace {

/// A name goes on with its maker's process id, the time at which that started, and its host, between points.
constexpr std::string_view folder_prefix = "shakedown-storage";
/// A file in it that holds its name. Without that a folder is someone else's, whatever it is called.
constexpr const char* mark_name = ".made-by-storage_check";

/// Empty if the process has ended. Ids are used again, but not with the same start.
std::string folder_name_of(pid_t process) {
  constexpr std::size_t start_field = 19;
  const Strings status = process_status(process);
  if (status.size() <= start_field || status[0] == "Z") return "";
  return fmt::format("{}.{}.{}.{}", folder_prefix, process, status[start_field], host_name());
}

/// Another host's processes cannot be seen, so its folders are given a week.
bool is_abandoned(const Path& path) {
  constexpr double week_s = 7 * 86400;
  const std::string name = path.filename();
  const Strings parts = split(name, ".");
  if (parts.size() < 4 || parts[0] != folder_prefix || !to_unsigned(parts[1]) || !to_unsigned(parts[2]))
    return false;
  struct stat facts {};
  if (::lstat(path.c_str(), &facts) != 0 || !S_ISDIR(facts.st_mode) || facts.st_uid != ::geteuid())
    return false;
  if (read_system_file(path / mark_name) != name) return false;
  if (WorkFolder::host_of(name) != host_name())
    return unix_time() - static_cast<double>(facts.st_mtime) > week_s;
  return folder_name_of(static_cast<pid_t>(*to_unsigned(parts[1]))) != name;
}

}  // namespace

WorkFolder::WorkFolder(const Path& directory, std::uint64_t needed_bytes)
    : path_(directory / folder_name_of(::getpid())) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored))
    if (is_abandoned(entry.path())) std::filesystem::remove_all(entry.path(), ignored);
  struct statvfs space {};
  if (::statvfs(directory.c_str(), &space) != 0)
    throw_system_error(stored_text("open {}", directory.string()));
  // Some file systems report no size at all.
  if (const std::uint64_t free = space.f_bavail * space.f_frsize; space.f_blocks > 0 && free < needed_bytes) {
    throw SystemError(
        ENOSPC, Message::stored(stored_text(
                    "the disk is too full: {} has {} free, and the test needs {}. Pass a smaller --size",
                    directory.string(), format_size(free), format_size(needed_bytes))));
  }
  if (::mkdir(path_.c_str(), 0700) != 0)
    throw_system_error(stored_text("make a folder in {}", directory.string()));
  constexpr int time_to_remove_s = 600;
  cleaner_.emplace(fmt::format("exec >/dev/null 2>&1; trap {} TERM; sleep infinity & wait",
                               shell_quoted("rm -rf -- " + shell_quoted(path_.string()) + "; kill -KILL 0")),
                   process_environment(), time_to_remove_s);
  write_file(path_ / mark_name, name());
}

WorkFolder::~WorkFolder() {
  std::error_code left_for_the_next_run;
  std::filesystem::remove_all(path_, left_for_the_next_run);
}

std::string WorkFolder::host_of(const std::string& name) {
  const Strings parts = split(name, ".");
  return join(Strings(parts.begin() + 3, parts.end()), ".");
}

}  // namespace shakedown
