#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lib/core/text.h"

namespace shakedown {

enum class Column {
  test,
  nodes,
  gpus_per_node,
  shape,
  value,
  unit,
  size,
  variant,
  pxn,
  hosts,
  from,
  to,
  device,
  wrong,
  status
};

struct TableHeader {
  char separator = ',';
  std::size_t line = 0;
  /// The text after it.
  std::string_view body;
  Strings names;
  std::map<Column, std::size_t> positions;
  /// What the value column's own name says of its unit; empty if nothing.
  std::string unit;
  /// Likewise for the size column: "mb" for "size (MB)".
  std::string size_unit;
};

/// Looks past titles and notes. Throws for a header that is plainly meant as one, but lacks or repeats a
/// column.
std::optional<TableHeader> find_table_header(std::string_view text);

}  // namespace shakedown
