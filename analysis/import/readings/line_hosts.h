#pragma once

#include "analysis/import/log_lines.h"
#include "lib/core/text.h"

namespace shakedown {

/// Follows which hosts the lines of a text are from.
class LineHosts {
 public:
  /// Takes every line in turn. Returns whether it is only a heading for those that follow.
  bool read(const LogLine& line);

  /// The same for all the lines of one writer, and different for another's.
  [[nodiscard]] const std::string& writer() const { return writer_; }
  /// Those of that writer; none if the text does not say.
  [[nodiscard]] Strings hosts_of(const std::string& writer) const;

 private:
  bool read_heading(std::string_view text);

  std::string writer_;
  /// A list of hosts.
  std::string heading_;
  /// For the banners of clush -b and dshbak, which have a list of hosts between two rules.
  std::string under_a_rule_;
  bool was_rule_ = false;
  /// By srun's and mpirun's tags, where a rank has printed its host's name.
  std::map<std::string, std::string> ranks_;
};

}  // namespace shakedown
