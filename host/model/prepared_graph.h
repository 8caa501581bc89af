// From a graph as it was read to what one pass of a network reads.
#pragma once

#include "host/graph/labelled_graph.h"
#include "host/model/input.h"

namespace flashgat {

struct HostPass {
  Neighbourhood field;
  HostInput input;
  Matrix edge_features;  ///< A row for each of the field's edges, or no columns.
};

/// The same in back-end memory.
struct PassData {
  PassData(Backend& backend, const HostPass& pass, Mode mode);

  Subgraph subgraph;
  Input input;
  Buffer<float> edge_features;
};

/// A graph as a model sees it, in host memory: grouped by target, with its loops and their features.
class PreparedGraph {
 public:
  /// `planner` sorts the edges, and is not kept. `data` must outlive the result. Throws Error if it does not have the
  /// features that the architecture takes.
  PreparedGraph(Backend& planner, const LabelledGraph& data, Architecture architecture);

  const LabelledGraph& data() const { return data_; }
  const Architecture& architecture() const { return architecture_; }
  const HostCsr& edges() const { return edges_; }
  int num_nodes() const { return edges_.num_rows(); }
  /// Directed, and without the added loops.
  std::int64_t num_edges() const { return std::ssize(edges_.columns) - (architecture_.self_loops ? num_nodes() : 0); }

  /// Any number of threads may call these at once.
  HostPass gather(Neighbourhood field, Mode mode, bool mask_per_head = false) const;
  Matrix edge_features_of(const Neighbourhood& field) const;

 private:
  void place_edge_features();

  const LabelledGraph& data_;
  Architecture architecture_;
  HostCsr edges_;
  Matrix edge_features_;  // Scaled, and by position.
};

/// Throws Error unless the data has the node and edge features that the architecture takes.
void require_same_inputs(const LabelledGraph& data, const Architecture& architecture);

}  // namespace flashgat
