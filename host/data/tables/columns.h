// From a table's columns to features.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "host/data/dataset.h"
#include "host/data/tables/table.h"

namespace flashgat {

/// A column with its cells.
struct EncodedColumn {
  Column column;
  std::vector<float> numbers;  ///< For each row, encoded; NaN for a blank.
  std::vector<int> codes;      ///< Or else an index into the column's categories, negative for none.

  /// Calls `add(feature, value)`, with features counted from `first`, on what may not be zero.
  template <class Add>
  void add_row(int row, int first, const Add& add) const {
    if (column.kind == Column::Kind::kCategory) {
      if (codes[row] >= 0) add(first + codes[row], 1.0F);
    } else if (!std::isnan(numbers[row])) {
      add(first, numbers[row]);
    } else if (column.marks_blanks) {
      add(first + 1, 1.0F);
    }
  }
};

struct ColumnChoice {
  std::vector<int> candidates;
  bool named = false;  ///< Whether the user named them. If not, those that are unfit are left out.
  std::vector<int> categorical;
  std::size_t max_categories = 0;
  std::span<const int> training_rows;
  bool standardises = true;
};

/// Decides what each column is, and fits its encoding. Adds to `told` what it decided.
std::vector<EncodedColumn> fit_columns(const Table& table, const ColumnChoice& choice, std::vector<std::string>& told);
/// `values` has NaN for a blank.
EncodedColumn fit_numbers(Column column, const std::vector<double>& values, std::span<const int> training_rows);
EncodedColumn encode_numbers(Column column, const std::vector<double>& values);

/// Encodes the columns as a model has them. Adds a note on values that it has not met.
std::vector<EncodedColumn> apply_columns(const Table& table, const std::vector<Column>& columns,
                                         std::vector<std::string>& notes);

Features node_features(const std::vector<EncodedColumn>& columns, int num_rows);
Matrix edge_features(const std::vector<EncodedColumn>& columns, int num_rows);

}  // namespace flashgat
