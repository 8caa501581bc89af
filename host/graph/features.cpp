#include "host/graph/features.h"

namespace flashgat {

Features Features::of(Matrix matrix) {
  Features features{.pattern = {.num_columns = matrix.num_columns}};
  const auto count = static_cast<double>(std::ssize(matrix.values) - std::ranges::count(matrix.values, 0.0F));
  if (count > std::min<double>(kMaxSparseDensity * static_cast<double>(matrix.values.size()), kMaxEntries))
    return {features.pattern, std::move(matrix.values), true};
  for (int node = 0; node < matrix.num_rows(); ++node) {
    for (int column = 0; const float value : matrix.row(node)) features.add(column++, value);
    features.pattern.end_row();
  }
  return features;
}

Matrix Features::dense_rows(std::span<const int> nodes, int width) const {
  Matrix rows = Matrix::filled(nodes.size(), width);
  for (std::size_t index = 0; index < nodes.size(); ++index)
    for_each(nodes[index], [row = rows.row(index)](int column, float value) { row[column] += value; });
  return rows;
}

}  // namespace flashgat
