#pragma once

#include <optional>
#include <string>

#include "host/data/load.h"

namespace flashgat::bench {

inline constexpr const char* kGraphHelp =
    "Graphs, parted by commas:\n"
    "  arxiv, reddit, products: power laws of those sizes\n"
    "  reddit/48: with a 48th of the nodes and edges\n"
    "  powerlaw:NODES:EDGES, even:NODES:EDGES, grid:SIDE, hub:LEAVES\n"
    "  a Matrix Market file or edge list, made undirected\n"
    "  any DATA of `flashgat train`";

/// A graph on a back end, with a loop on every node.
struct BenchGraph {
  BenchGraph(Backend& backend, const std::string& spec);

  int num_nodes() const { return edges.num_targets; }
  int num_edges() const { return incoming.view().num_entries; }

  std::optional<Dataset> dataset;  ///< Where the graph comes with features and labels.
  Buffer<int> sources;
  Buffer<int> targets;
  EdgeList edges;
  CsrBuffers incoming;
  CsrBuffers outgoing;
};

/// Whether a BenchGraph of this would have a data set.
bool names_dataset(const std::string& spec);
/// Without folders and extensions.
std::string short_name(const std::string& spec);

}  // namespace flashgat::bench
