#pragma once

#include <deque>

#include "host/graph/labelled_graph.h"
#include "host/train/recipe.h"

namespace flashgat {

/// What one pass of a network reads.
struct PassData {
  Subgraph subgraph;
  Input input;
};

/// The nodes that a loss is taken over, as labels on a pass's output rows.
struct Objective {
  const PassData* pass = nullptr;
  Buffer<int> labels;
  int num_labelled = 0;
};

/// A task made ready for training on a device. It is only read afterwards, so runs can share it.
///
/// Features are scaled to rows of unit L1 norm. Edges become undirected, without duplicates, with one loop a node.
class Problem {
 public:
  /// With `prune`, each pass covers only the receptive field of its nodes. Throws Error if the architecture does
  /// not fit the data.
  Problem(Backend& backend, const LabelledGraph& data, const Architecture& architecture, const Recipe& recipe,
          bool prune);

  const ParameterLayout& layout() const { return layout_; }
  const Recipe& recipe() const { return recipe_; }
  int num_nodes() const { return graph_.num_rows; }
  /// Directed, and without the added loops.
  std::int64_t num_edges() const {
    return graph_.view().num_entries - (layout_.architecture().self_loops ? num_nodes() : 0);
  }

  const Objective& train() const { return train_; }
  /// What early stopping watches: the validation nodes, on the training pass if the recipe says so.
  const Objective& watched() const {
    return recipe_.validate_while_training ? validation_while_training_ : validation_;
  }
  const Objective& validation() const { return validation_; }
  const Objective& test() const { return test_; }

 private:
  ParameterLayout layout_;
  Recipe recipe_;
  CsrBuffers graph_;
  std::deque<PassData> passes_;
  Objective train_;
  Objective validation_while_training_;
  Objective validation_;
  Objective test_;
};

}  // namespace flashgat
