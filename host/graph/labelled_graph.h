#pragma once

#include <string>
#include <vector>

#include "host/graph/graph.h"

namespace flashgat {

/// A row for each node and a column for each feature.
struct Features {
  HostCsr pattern;
  std::vector<float> values;

  int num_nodes() const { return pattern.num_rows(); }
  int num_features() const { return pattern.num_columns; }

  /// Adds to the row that `pattern.end_row()` will close. Zeros are not stored.
  void add(int column, float value) {
    if (value == 0) return;
    pattern.columns.push_back(column);
    values.push_back(value);
  }

  /// Each row divided by the sum of its magnitudes.
  Features with_unit_rows() const;
  /// The rows of `nodes`, each filled up with zeros to `width`.
  std::vector<float> dense_rows(const std::vector<int>& nodes, int width) const;
};

/// Disjoint sets of labelled nodes.
struct Split {
  std::vector<int> train;
  std::vector<int> validation;
  std::vector<int> test;
};

/// A node classification task.
struct LabelledGraph {
  static constexpr int kUnlabelled = -1;

  Features features;
  HostEdges edges;
  std::vector<int> labels;  ///< Indices into `class_names`, or kUnlabelled.
  std::vector<std::string> class_names;
  Split split;

  int num_nodes() const { return features.num_nodes(); }
  int num_classes() const { return static_cast<int>(class_names.size()); }
};

}  // namespace flashgat
