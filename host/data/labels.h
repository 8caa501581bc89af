#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/graph/labelled_graph.h"

namespace flashgat {

/// Whole numbers with more different values than this are taken for a regression, unless the task is given.
inline constexpr int kMaxInferredClasses = 100;
inline constexpr int kMaxClasses = 1 << 16;

struct NumericLabels {
  std::vector<std::string> names;  ///< Of the columns.
  std::vector<double> values;      ///< [nodes, columns], with NaN where unknown.
  /// As in arrays: a class is its own output's index where that leaves few gaps, and a lone negative value stands for
  /// none.
  bool are_indices = false;
};

/// Without a `kind`, one column of a few whole numbers holds classes, several of 0 and 1 hold labels, and all else is
/// a regression. Throws Error where the values do not fit the kind.
void set_labels(LabelledGraph& graph, const NumericLabels& labels, std::optional<LabelKind> kind);

}  // namespace flashgat
