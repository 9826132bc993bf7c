#include "lib/results/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/core/error.h"

namespace shakedown {
namespace {

/// A job that is ending removes the file. A lock won on it after that would exclude no one.
bool still_has_its_name(const File& file) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(file.descriptor(), &opened) == 0 && ::stat(file.path().c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

ResultsLock::ResultsLock(const Path& results) {
  constexpr int max_tries = 100;
  for (int tries = 0; tries < max_tries; ++tries) {
    file_.emplace(path_for(results), O_RDWR | O_CREAT);
    const bool locked = ::flock(file_->descriptor(), LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno == EWOULDBLOCK) break;
    if (!locked) {
      print_line(fmt::format("{} cannot be locked ({}), so nothing keeps a second job from writing it",
                             results.string(), std::generic_category().message(errno)));
    }
    if (!locked || still_has_its_name(*file_)) return;
  }
  throw Error("another job is writing {}; wait for it, or pass -o with another name", results.string());
}

ResultsLock::~ResultsLock() { ::unlink(file_->path().c_str()); }

}  // namespace shakedown
