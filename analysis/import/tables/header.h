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
  algorithm,
  nvls,
  hosts,
  from,
  to,
  device,
  wrong,
  status
};

struct TableHeader {
  /// A column of figures.
  struct Figures {
    std::size_t position = 0;
    /// Empty unless the column is named after its test.
    std::string test;
    /// What the column's name says of its unit; empty if nothing.
    std::string unit;
    /// The name spells it out, so a row that gives another unit contradicts it.
    bool explicit_unit = false;
  };

  char separator = ',';
  Strings names;
  std::map<Column, std::size_t> positions;
  /// The value column, or else one for each test.
  std::vector<Figures> figures;
  Strings other_columns;
  /// Those of the other columns that may tell one run from another.
  std::vector<std::size_t> labels;
  /// "mb" for "size (MB)".
  std::string size_unit;
  /// Why it cannot be used, though it is plainly meant as a header.
  Message problem;
};

/// "host", "Hostname", "node" and the like.
bool is_a_column_of_hosts(const std::string& name);

/// Nothing for a line that is no header.
std::optional<TableHeader> read_header(std::string_view line);

}  // namespace shakedown
