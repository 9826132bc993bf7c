#pragma once

#include <memory>

#include "lib/cluster/switches/dump.h"

namespace shakedown {

/// Reads one tool's output, a trimmed line at a time.
class DumpReader {
 public:
  explicit DumpReader(TopologyDump& dump) : dump_(dump) {}
  DumpReader(const DumpReader&) = delete;
  DumpReader& operator=(const DumpReader&) = delete;
  virtual ~DumpReader() = default;

  /// Whether the line is this tool's. Throws if it is, and is broken.
  virtual bool read(std::string_view line) = 0;
  virtual void finish() {}

 protected:
  TopologyDump& dump() { return dump_; }

 private:
  TopologyDump& dump_;
};

std::unique_ptr<DumpReader> ibnetdiscover_reader(TopologyDump& dump);
std::unique_ptr<DumpReader> iblinkinfo_reader(TopologyDump& dump);
std::unique_ptr<DumpReader> ibqueryerrors_reader(TopologyDump& dump);
std::unique_ptr<DumpReader> route_reader(TopologyDump& dump);
std::unique_ptr<DumpReader> slurm_conf_reader(TopologyDump& dump);

/// These two formats fill a text by themselves. Each returns whether the text is its own.
bool read_slurm_yaml(const std::string& text, TopologyDump& dump);
bool read_lldp(const std::string& text, TopologyDump& dump);

/// Walks along a line. Every step passes over blanks first, and throws if what it wants is not there.
class LineCursor {
 public:
  explicit LineCursor(std::string_view line) : rest_(line) {}

  /// Passes `text` if it comes next.
  bool skip(std::string_view text);
  /// What stands before the next `mark`, which is passed too.
  std::string_view until(std::string_view mark);
  /// The same for the last `mark`, since a description may hold any character.
  std::string_view until_last(std::string_view mark);
  /// Up to the next blank; empty at the end.
  std::string_view word();
  std::uint64_t number(int base = 10);
  /// A LID or a port.
  int small_number(int base = 10);
  [[nodiscard]] std::string_view rest() const { return trim(rest_); }

 private:
  std::string_view pass(std::size_t at, std::string_view mark);

  std::string_view rest_;
};

}  // namespace shakedown
