#pragma once

#include <filesystem>

#include "host/graph/graph.h"

namespace flashgat {

struct EdgeFile {
  int num_nodes = 0;
  HostEdges edges;
};

/// Reads a Matrix Market coordinate file, or lines of "source target" parted by spaces, tabs, commas or semicolons,
/// where ids count from 0 if any is 0 and from 1 otherwise. Further columns, comments and a header are passed over. The
/// file may be compressed. Edges are returned as they stand, in one direction.
EdgeFile read_edge_file(const std::filesystem::path& path);

}  // namespace flashgat
