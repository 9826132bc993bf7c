#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/import/inputs.h"

namespace shakedown {

/// No runs if the text is not nccl-tests'.
std::vector<Run> import_nccl_tests_text(std::string_view text, const std::string& source,
                                        const ImportHints& hints);

/// One document of -J. Throws if it is broken.
bool looks_like_nccl_tests_json(std::string_view text);
Run import_nccl_tests_json(std::string_view text, const std::string& source, const ImportHints& hints);

/// What one launch of nccl-tests printed, before it is interpreted. The text and JSON readers both make this.
struct PrintedRun {
  struct Figure {
    double value = unknown;
    double rounding = 0;
  };
  struct Half {
    Figure time_us;
    Figure algbw;
    Figure busbw;
    std::optional<std::uint64_t> wrong;
  };
  struct Row {
    std::uint64_t bytes = 0;
    std::uint64_t count = 0;
    std::string type;
    /// Empty, and -1, where the release prints no such column.
    std::string redop;
    int root = -1;
    std::optional<Half> out_of_place;
    Half in_place;
  };
  struct Device {
    std::string host;
    int group = 0;
    std::string bus;
    std::string index;
    std::string pid;

    bool operator==(const Device&) const = default;
  };

  std::string source;
  std::size_t line = 0;
  /// All its own lines before the first row, with whatever came among them.
  std::string heading;
  /// It said that it was about to list its devices.
  bool listing = false;
  /// The program's name as the log gives it, and as a command line above the log does.
  std::string name;
  std::string name_in_command;
  std::vector<Device> devices;
  /// Some ranks were cut from the list, so it does not give the shape.
  bool devices_elided = false;
  std::string gpu_name;
  /// 0 if it does not say.
  std::uint64_t max_bytes = 0;
  std::vector<Row> rows;
  /// The time column holds CPU time (-C 1), from which no bandwidth follows.
  bool cpu_time = false;
  /// It has the columns of 2021 and before.
  bool old_columns = false;
  std::size_t lost_rows = 0;
  /// From the footer, so absent if the log was cut short.
  std::optional<std::uint64_t> out_of_bounds;
  std::optional<double> average_busbw;
  std::string error;
  Transport transport;
  std::map<std::string, int> adapters_by_host;
  Environment environment;
};

Run interpret(const PrintedRun& printed, const std::string& file, const ImportHints& hints);

struct NamedCollective {
  /// "unknown" if nothing settles it.
  Test test;
  /// How it was settled; empty if the log names it.
  Message how;
};

NamedCollective name_collective(const PrintedRun& printed, int ranks, const std::string& file,
                                const ImportHints& hints);

/// The collective that a program or file name mentions; empty if none, or several.
std::string collective_mentioned_in(std::string_view text);

}  // namespace shakedown
