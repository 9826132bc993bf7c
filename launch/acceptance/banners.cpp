// Open MPI calls every exit code but 0 an abort, and says so at length. For our programs, 1, 2 and 3 are
// verdicts. Its --quiet would also silence what it has to say of a launch that fails.

#include <unistd.h>

#include <iostream>

#include "launch/acceptance/acceptance.h"

namespace shakedown {
namespace {

bool is_a_rule(std::string_view line) { return line.starts_with(std::string(70, '-')); }

bool opens_a_banner(std::string_view line) {
  return contains_any(line, {"Primary job  terminated normally", "detected that one or more processes exited",
                             "MPI_ABORT was invoked"});
}

bool tells_nothing_new(const std::string& banner) {
  const std::string words = join(split(banner, " \n"), " ") + " ";
  return contains_any(words, {"Primary job", "code: 1 ", "code: 2 ", "code: 3 ", "errorcode 1.",
                              "errorcode 2.", "errorcode 3."});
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
    if (!ends || !tells_nothing_new(held_)) shown += held_;
    held_.clear();
    held_lines_ = 0;
  }
  unfinished_ = std::string(rest);
  return shown;
}

void filter_own_errors() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw_system_error("make a pipe");
  const Descriptor from(ends[0]);
  Descriptor to(ends[1]);
  const pid_t filter = ::fork();
  if (filter < 0) throw_system_error("start a process");
  if (filter > 0) {
    ::dup2(to.get(), STDERR_FILENO);
    return;
  }
  // It ends with the launcher, whose last words it must pass on.
  defer_signals();
  to = {};
  ::dup2(from.get(), STDIN_FILENO);
  BannerFilter banners;
  for (std::string line; std::getline(std::cin, line);) std::cerr << banners.pass(line + "\n");
  std::cerr << banners.rest();
  ::_exit(0);
}

}  // namespace shakedown
