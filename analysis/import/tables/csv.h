#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lib/core/text.h"

namespace shakedown {

struct CsvRow {
  std::size_t line = 0;
  /// Unquoted and trimmed.
  Strings cells;
  /// Why the line could not be split.
  Message problem;
};

/// Splits by RFC 4180, allowing spaces around quotes. Rows with no content are dropped. A space as the
/// separator stands for any run of blanks. The commas of a range such as gpu[1,3] separate nothing.
std::vector<CsvRow> read_csv(std::string_view text, char separator, std::size_t first_line = 1);

/// Reads the numbers of one table, whose author may have written "1.5" or "1,5", and "1,234.5" or "1.234,5".
class NumberReader {
 public:
  /// Shows it a cell from which to learn the table's convention. Show it all before reading any.
  void learn(std::string_view cell);

  /// Throws if the cell is not a number, or if it has two readings, as "1,234" can.
  [[nodiscard]] double read(std::string_view cell) const;

 private:
  bool decimal_points_ = false;
  bool decimal_commas_ = false;
};

}  // namespace shakedown
