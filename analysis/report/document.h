#pragma once

#include <string>
#include <vector>

#include "analysis/report.h"

namespace shakedown {

/// All text in a document is plain. Each renderer escapes it for its own medium.
struct TextTable {
  struct Column {
    std::string title;
    bool numeric = false;
  };
  std::vector<Column> columns;
  std::vector<Strings> rows;

  /// Removes the columns in which no row has anything but "" or "-".
  void drop_empty_columns();
};

struct Bullet {
  std::string text;
  Strings details;
};

struct Section {
  std::string title;
  std::vector<Bullet> bullets;
  TextTable table;
  /// Shown after the rest.
  Strings remarks;
};

/// A report as a person reads it: the first section's title is the verdict.
using Document = std::vector<Section>;

Document compose(const Report& report);

std::string render_text(const Document& document);
std::string render_markdown(const Document& document);

/// These two carry every result and every figure, for programs.
std::string render_json(const Report& report);
std::string render_csv(const Report& report);
/// The results.json of each GPU's concurrency sweep, by a name that can be a folder's. Throws if there is
/// none.
std::map<std::string, std::string> render_results_json(const Report& report);

}  // namespace shakedown
