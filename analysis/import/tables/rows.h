#pragma once

#include "analysis/import/tables/csv.h"
#include "analysis/import/tables/header.h"
#include "analysis/model/run.h"

namespace shakedown {

/// Turns the rows of one table into measurements, one for each figure.
class RowReader {
 public:
  /// `rows` are all that will be read, from which it learns how the table writes numbers.
  RowReader(const TableHeader& header, const std::vector<CsvRow>& rows);

  /// Returns false for a note or a rule. Throws, having added nothing, at a row that it cannot read.
  bool read(const CsvRow& row, Run& run);

 private:
  using Figures = TableHeader::Figures;

  [[nodiscard]] const std::string& cell(std::size_t position) const;
  [[nodiscard]] const std::string& cell(Column column) const;
  [[nodiscard]] bool names_hosts() const;
  [[nodiscard]] bool is_a_result() const;
  void refuse_stray_cells() const;
  [[nodiscard]] int count(Column column, std::string_view name) const;
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] std::string variant() const;
  void place(Measurement& read);
  [[nodiscard]] double factor_of(const Figures& column, const Test& test, const std::string& own_unit) const;
  void read_point(const Figures& column, const Test& test, Group& group) const;
  [[nodiscard]] std::string key_of(const Measurement& read) const;
  Measurement read_figure(const Figures& column);

  const TableHeader& header_;
  NumberReader numbers_;
  /// From a row of units below the header.
  std::string unit_;
  std::size_t hosts_named_ = 0;
  /// Some of the table's hosts have no digit in their names.
  bool named_by_words_ = false;
  const CsvRow* row_ = nullptr;
};

}  // namespace shakedown
