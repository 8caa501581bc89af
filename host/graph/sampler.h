#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/graph/graph.h"
#include "host/support/random.h"

namespace flashgat {

/// The part of a graph that a stack of layers computes on, with its nodes renumbered as rows. The outputs are the
/// first rows, and each hop against the edges adds further ones.
struct Neighbourhood {
  std::vector<int> nodes;  ///< Of each row.
  /// A row for each node whose edges are needed. Ids are positions in the graph; there are none if this is all of it.
  HostCsr edges;
  std::vector<int> reached;  ///< The number of rows within 0, 1, ... hops of the outputs.
  bool is_whole = false;

  /// Every layer sees every node, in the graph's own order.
  static Neighbourhood whole(const HostCsr& graph, int depth);

  int depth() const { return static_cast<int>(reached.size()) - 1; }
  std::span<const int> outputs() const { return std::span(nodes).first(reached.front()); }
  /// Layers are counted from the input. A layer has the first rows of `edges`.
  int num_targets(int layer) const { return reached[depth() - layer - 1]; }
  int num_sources(int layer) const { return reached[depth() - layer]; }
  int num_edges(int layer) const { return edges.offsets[num_targets(layer)]; }
};

/// A fan-out that takes every edge.
inline constexpr int kAllNeighbours = -1;

/// Finds neighbourhoods in a graph, which has a row of ascending sources for each target and must outlive it.
class Sampler {
 public:
  explicit Sampler(const HostCsr& graph) : graph_(graph), rows_(graph.num_rows(), kUnreached) {}

  /// `outputs` are distinct and keep their order. A node that is first reached after h hops keeps at most `fanouts[h]`
  /// of its incoming edges, drawn evenly without replacement, and a loop besides. The draw is a function of `now` and
  /// the node alone.
  Neighbourhood sample(std::span<const int> outputs, std::span<const int> fanouts, RandomClock now = {});
  /// All that can reach the outputs through that many layers.
  Neighbourhood receptive_field(std::span<const int> outputs, int depth) {
    return sample(outputs, std::vector(depth, kAllNeighbours));
  }

 private:
  static constexpr int kUnreached = -1;

  void choose_edges(int node, int fanout, RandomClock now, std::vector<int>& positions) const;

  const HostCsr& graph_;
  std::vector<int> rows_;  // Of each node, and kUnreached between calls.
};

/// Rows of equal length side by side make the CPU's loop exits predictable.
std::vector<int> sorted_by_degree(const HostCsr& graph, std::span<const int> nodes);

}  // namespace flashgat
