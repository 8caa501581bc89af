// The contents of the files that `predict` writes: NumPy's format for a name that ends in .npy, and otherwise CSV.
#pragma once

#include <string>
#include <vector>

#include "host/graph/graph.h"

namespace flashgat::cli {

struct Matrix {
  int num_columns = 0;
  std::vector<float> values;

  int num_rows() const { return static_cast<int>(values.size() / num_columns); }
  const float* row(int index) const { return row_of(values.data(), index, num_columns); }
  /// Ties go to the first.
  int largest_in(int index) const;
};

/// Either list may be empty, and its things are then numbered from 0.
struct Names {
  const std::vector<std::string>& nodes;
  const std::vector<std::string>& classes;
};

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

std::string logits_file(const std::string& path, const Matrix& logits, Names names);
std::string embeddings_file(const std::string& path, const Matrix& embeddings, Names names);
/// `weights` has a matrix for each layer, with a row for each edge and then one for each of `num_loops` added loops.
std::string attention_file(const std::string& path, const std::vector<Matrix>& weights, const HostEdges& edges,
                           int num_loops, Names names);

}  // namespace flashgat::cli
