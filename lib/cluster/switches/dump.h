#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/core/files/file.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

// What the tools that describe a fabric print, as they print it. topology.h makes one picture of it.
namespace shakedown {

inline constexpr std::uint64_t max_topology_bytes = 256 * mib;

/// An InfiniBand link's width and speed. The default is a rate that is not known.
struct LinkRate {
  int lanes = 0;
  /// From 1 for SDR upwards.
  std::size_t speed = 0;

  /// "4x" and "NDR".
  static LinkRate named(std::string_view width, std::string_view speed);
  /// "4X" and the 106.25 Gbit/s that a lane signals at.
  static LinkRate signalling(std::string_view width, double gbit_s);
  [[nodiscard]] double gbit_s() const;
  [[nodiscard]] std::string text() const;
  auto operator<=>(const LinkRate&) const = default;
};

/// One end of a cable. Whatever the tool does not print is zero or empty.
struct DumpedPort {
  /// A switch's own, or that of an adapter's port.
  std::uint64_t guid = 0;
  std::string description;
  std::string port;
  int lid = 0;
  /// False also where the tool does not say.
  bool of_a_switch = false;
};

struct SeenCable {
  DumpedPort near;
  DumpedPort far;
  LinkRate rate;
  /// The subnet manager has brought it into use.
  bool active = true;
  /// The tool asks the hosts alone, as LLDP does, so the switch has no record of its own.
  bool asks_only_hosts = false;
};

using ErrorCounts = std::map<std::string, std::uint64_t>;

struct SeenErrors {
  DumpedPort plug;
  ErrorCounts counts;
};

/// A line of Slurm's topology.conf.
struct DeclaredSwitch {
  std::string name;
  Strings hosts;
  Strings children;
  /// A block is hosts that Slurm keeps together, and need not be a switch.
  bool block = false;
};

struct TopologyDump {
  std::vector<SeenCable> cables;
  /// By switch, these two. A route is the port by which traffic for a LID leaves; 0 for none.
  std::map<std::uint64_t, int> port_counts;
  std::map<std::uint64_t, std::vector<std::uint8_t>> routes;
  std::vector<SeenErrors> errors;
  std::vector<DeclaredSwitch> declared;
  /// Those whose output it holds.
  Strings tools;
  bool cut_off = false;
  /// ibqueryerrors failed, or a part of its output is missing.
  bool lacks_counters = false;

  [[nodiscard]] bool empty() const { return tools.empty(); }
  void add(TopologyDump other);
};

/// Takes the output of every such tool out of `text`, and leaves other lines where they were. Throws, naming
/// the line, at a record that is broken.
TopologyDump take_topology(std::string& text);

/// Its text. Throws, naming the file, unless it describes a fabric.
std::string read_topology_file(const Path& file);

/// All that the texts say.
TopologyDump dump_of(Strings texts);

/// Whether `take_topology` is worth its pass over the text.
bool may_hold_topology(std::string_view text);

}  // namespace shakedown
