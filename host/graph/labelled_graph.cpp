#include "host/graph/labelled_graph.h"

#include <cmath>
#include <span>

#include "kernels/cpu/memory.h"

namespace flashgat {

Features Features::with_unit_rows() const {
  Features result = *this;
  for (int node = 0; node < num_nodes(); ++node) {
    const std::span row(result.values.begin() + pattern.offsets[node],
                        result.values.begin() + pattern.offsets[node + 1]);
    double norm = 0;
    for (const float value : row) norm += std::abs(value);
    for (float& value : row) value = static_cast<float>(value / norm);
  }
  return result;
}

std::vector<float> Features::dense_rows(const std::vector<int>& nodes, int width) const {
  cpu::require_memory(nodes.size() * width * sizeof(float));
  std::vector<float> rows(nodes.size() * width);
  float* row = rows.data();
  for (const int node : nodes) {
    for (int at = pattern.offsets[node]; at < pattern.offsets[node + 1]; ++at) row[pattern.columns[at]] += values[at];
    row += width;
  }
  return rows;
}

}  // namespace flashgat
