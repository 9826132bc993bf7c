#pragma once

#include "lib/core/text.h"

namespace shakedown {

/// Where text for a person goes. The default is a pipe or a file.
struct Terminal {
  std::size_t columns = 100;
  bool colour = false;

  /// The standard output's.
  static Terminal of_output();

  /// Printable `text` as whole lines, the first after `indent` blanks and the others after two more. The
  /// statuses in it are coloured.
  [[nodiscard]] std::string paragraph(std::string_view text, std::size_t indent = 0) const;
  [[nodiscard]] std::string painted(const std::string& line) const;
};

/// In terminal cells. Chinese characters and their punctuation take two.
std::size_t width_of(std::string_view text);

/// Breaks at blanks and between Chinese characters. A word that is longer than a line is cut.
Strings wrap(std::string_view text, std::size_t first_width, std::size_t later_width);

/// "[####......]".
std::string progress_bar(double share);

}  // namespace shakedown
