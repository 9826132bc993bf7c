#pragma once

#include <sys/types.h>

#include <optional>

#include "lib/core/files/file.h"
#include "lib/core/text.h"

namespace shakedown {

/// A child process. Destroying it kills it.
class Process : Pinned {
 public:
  struct Start {
    /// Looked up on the PATH unless it has a slash.
    std::string program;
    Strings arguments;
    Environment environment;
    /// Become its descriptors 1, 2, 3 and so on. It inherits no other, and reads from /dev/null.
    std::vector<int> descriptors;
    bool own_group = false;
  };

  explicit Process(Start start);
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }
  bool has_ended();
  /// "exited with status 1" or "was killed by signal 9 (Killed)", once it has ended.
  std::optional<std::string> fate();
  [[nodiscard]] bool succeeded() const { return status_ == 0; }
  /// As a shell gives it: 128 and the number of a signal that killed it. Only once it has a fate.
  [[nodiscard]] int exit_status() const;

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// The fields of /proc/ID/stat that follow the name: the state, the parent and so on. None if it has gone.
Strings process_status(pid_t id);

/// Where the PATH has an executable of this name.
std::optional<Path> find_program(const std::string& name);

/// Replaces this process. Returns only by throwing.
[[noreturn]] void become_program(const Path& program, Strings arguments, const Environment& environment);

Environment process_environment();

/// The variables that steer NCCL and its plugins. Only these are stored, less their secrets, and only these
/// travel from rank 0 to other hosts, which mpirun would not do without -x.
Environment relevant_variables(const Environment& environment);

/// `inherited` without the launcher's wiring, which would mislead any MPI in a worker, and with `overrides`.
Environment worker_environment(const Environment& inherited, const Environment& overrides);

/// A shell command whose output is read as it comes. All that it starts ends with this object, or with this
/// process, however that ends.
class Command : Pinned {
 public:
  /// With `grace_s`, it is ended by SIGTERM, and has so long to clean up before the SIGKILL.
  Command(const std::string& text, const Environment& environment, int grace_s = 0);
  ~Command();

  /// What it has written to either stream since the last call. Never waits.
  std::string read();
  Process& process() { return *process_; }

 private:
  Descriptor output_;
  Descriptor lifeline_;
  std::optional<Process> process_;
  int grace_s_;
};

/// What `text` writes to either stream. Nothing if it has not ended within `patience_s`.
std::optional<std::string> output_of(const std::string& text, double patience_s);

}  // namespace shakedown
