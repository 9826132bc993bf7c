#pragma once

#include "lib/core/message.h"
#include "lib/core/text.h"

namespace shakedown {

/// Where a fault is. Two that compare equal are the same part.
struct Location {
  /// From the most exact to the least.
  enum class Kind {
    gpu,
    port,       ///< With the host's cable.
    component,  ///< A memory module or a drive.
    host,
    rack,   ///< Its cooling, its power or its cables, which slow several of its hosts alike.
    cable,  ///< Between switches.
    switches,
    rail,
    spine,
    link,   ///< One of two hosts, or the path between them.
    group,  ///< Somewhere among more hosts.
    test,   ///< A case or its limit, and no hardware.
    fleet,  ///< Something that many hosts have alike, such as a setting.
  };

  static Location of_host(const std::string& host) { return {Kind::host, {host}}; }
  static Location of_gpu(const std::string& host, const std::string& gpu) { return {Kind::gpu, {host}, gpu}; }
  /// The host itself if `port` is empty.
  static Location of_port(const std::string& host, const std::string& port);
  /// A host, a link or a group, by their number.
  static Location among(const Strings& hosts);
  /// A part outside the hosts. `id` tells it from others of its kind, and is its name unless one is given.
  static Location named(Kind kind, const Message& id, const Strings& hosts = {}, const Message& name = "");

  [[nodiscard]] bool is_in_a_host() const { return kind <= Kind::host; }
  /// Whether it is one piece of hardware, as opposed to somewhere among several hosts.
  [[nodiscard]] bool is_a_part() const { return kind <= Kind::spine; }
  [[nodiscard]] bool has_host(const std::string& host) const {
    return std::ranges::binary_search(hosts, host);
  }
  void add_hosts(const Strings& more);
  /// "n3 mlx5_4", "the uplinks of leaf1" or "n1 - n2".
  [[nodiscard]] Message text() const;
  bool operator<(const Location& other) const;

  Kind kind = Kind::fleet;
  /// Those that it is in, between or in front of; sorted.
  Strings hosts;
  /// In a host, its GPU, port or component.
  std::string id;
  Message name;
};

}  // namespace shakedown
