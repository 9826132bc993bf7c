#pragma once

#include <functional>

#include "lib/core/files/file.h"
#include "lib/core/text.h"

namespace shakedown {

namespace fs = std::filesystem;

/// A variable of the environment. An empty one counts as unset.
std::string variable(const std::string& name, const std::string& otherwise = "");

/// Where one of our programs is: in SHAKEDOWN_BIN, or else beside this one.
std::string our_program(const std::string& name);

/// Byte for byte; empty if there is no such file.
std::string content_of(const Path& path);

/// From here on, SIGINT, SIGTERM and SIGHUP only make `interrupted` true.
void defer_signals();
bool interrupted();

struct Invocation {
  Strings words;
  /// Beside this process's own.
  Environment variables;

  /// As a shell takes it, without the variables.
  [[nodiscard]] std::string text() const;
};

/// Returns the exit status. While it runs, `wanted` is asked often; at a no, its process group is ended. It
/// also ends when this process does, even by SIGKILL.
int run_child(const Invocation& command, int output, int errors, const std::function<bool()>& wanted = {});

/// Whether the output has a known error. mpirun can hang after it has reported one.
bool reports_an_error(const std::string& output);

/// Runs some at a time, each for at most `patience_s` or until it reports an error, and returns what each
/// printed.
Strings outputs_of(const std::vector<Invocation>& commands, int patience_s);

/// Holds back mpirun's banners about an exit code, until it is known whether the code is a verdict.
class BannerFilter {
 public:
  /// Returns the whole lines that are now known to be no such banner.
  std::string pass(std::string_view text);
  /// What is still to be shown, once the launcher has ended with this status.
  [[nodiscard]] std::string rest(int status) const;

 private:
  std::string banners_;
  std::string held_;
  std::size_t held_lines_ = 0;
  std::string unfinished_;
};

/// Runs a launcher with its standard error through such a filter, and returns its exit status.
int run_without_banners(const Invocation& command);

}  // namespace shakedown
