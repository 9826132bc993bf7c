// Open MPI calls every exit code but 0 an abort, and says so at length. For our programs, 1, 2 and 3 are
// verdicts. Its --quiet would also silence what it has to say of a launch that fails. The code is taken from
// its exit status: on a busy machine it often leaves out the one banner that states it.

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "launch/acceptance/children.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

bool is_a_rule(std::string_view line) { return line.starts_with(std::string(70, '-')); }

bool opens_a_banner(std::string_view line) {
  return contains_any(line, {"Primary job  terminated normally", "detected that one or more processes exited",
                             "MPI_ABORT was invoked"});
}

}  // namespace

std::string BannerFilter::pass(std::string_view text) {
  std::string shown;
  unfinished_ += text;
  std::string_view rest = unfinished_;
  while (contains(rest, "\n")) {
    const std::string_view line = take_line(rest);
    const std::size_t lines_before = held_lines_++;
    (held_ += line) += "\n";
    const bool ends = lines_before > 1 && is_a_rule(line);
    if (lines_before == 0 ? is_a_rule(line) : lines_before == 1 ? opens_a_banner(line) : !ends) continue;
    (ends ? banners_ : shown) += held_;
    held_.clear();
    held_lines_ = 0;
  }
  unfinished_ = std::string(rest);
  return shown;
}

std::string BannerFilter::rest(int status) const {
  const bool is_a_verdict = status <= static_cast<int>(ExitCode::incomplete);
  return (is_a_verdict ? "" : banners_) + held_ + unfinished_;
}

int run_without_banners(const Invocation& command) {
  const Descriptor errors(::memfd_create("errors", MFD_CLOEXEC));
  std::ifstream unseen(fmt::format("/proc/self/fd/{}", errors.get()));
  BannerFilter banners;
  const auto show = [&] {
    std::cerr << banners.pass(std::string(std::istreambuf_iterator<char>(unseen), {}));
    return !interrupted();
  };
  defer_signals();
  const int status = run_child(command, STDOUT_FILENO, errors.get(), show);
  show();
  std::cerr << banners.rest(status);
  return status;
}

}  // namespace shakedown
