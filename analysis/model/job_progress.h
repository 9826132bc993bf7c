#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace shakedown {

/// How far the ranks of a training job had come, as one file tells it.
struct JobProgress {
  enum class Source { none, watchdog, dump, ras };

  /// One rank in one process group.
  struct Step {
    /// The number of the last collective that it began, and of the oldest that has not finished; 0 for none.
    std::uint64_t begun = 0;
    std::uint64_t waits_at = 0;
    /// That oldest one and its size, if all the ranks must have them alike.
    std::string operation;
  };

  struct Place {
    std::string host;
    int gpu = -1;
    /// The GPU's, on the PCI bus.
    std::string address;
  };

  Source source = Source::none;
  /// 0 if it is not known.
  int ranks = 0;
  /// By rank, and then by process group. A rank that said nothing has no entry.
  std::map<int, std::map<std::string, Step>> steps;
  /// The ranks that the file itself shows to be gone or stuck.
  std::set<int> stuck;
  std::map<int, Place> places;
};

}  // namespace shakedown
