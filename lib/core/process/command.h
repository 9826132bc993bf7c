#pragma once

#include "lib/core/process/process.h"

namespace shakedown {

/// A shell command whose output is read as it comes. All that it starts ends with this object, or with this
/// process, however that ends.
class Command {
 public:
  Command(const std::string& text, const Environment& environment);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  /// What it has written to either stream since the last call. Never waits.
  std::string read();
  Process& process() { return *process_; }

 private:
  Descriptor output_;
  Descriptor lifeline_;
  std::optional<Process> process_;
};

}  // namespace shakedown
