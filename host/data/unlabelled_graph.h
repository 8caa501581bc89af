#pragma once

#include <filesystem>
#include <vector>

#include "host/graph/graph.h"

namespace flashgat {

/// A graph to be scored, with dense features.
struct UnlabelledGraph {
  int num_nodes = 0;
  int num_features = 0;
  std::vector<float> features;
  HostEdges edges;
  int num_edge_features = 0;
  std::vector<float> edge_features;
};

/// Reads `x`, `edge_index` and, if it is there and wanted, `edge_attr`. Throws Error, naming the array and the cause.
UnlabelledGraph read_npz_graph(const std::filesystem::path& path, bool with_edge_features);

}  // namespace flashgat
