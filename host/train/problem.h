#pragma once

#include <deque>

#include "host/train/objective.h"
#include "host/train/recipe.h"

namespace flashgat {

/// One of the split's sets of nodes.
struct Part {
  const PassData* pass = nullptr;  ///< Null where its outputs are computed layer by layer.
  Objective objective;
};

/// A task made ready for training on a device. It is only read afterwards, so runs can share it.
class Problem {
 public:
  /// `data` must outlive it. With `prune`, each pass covers only the receptive field of its nodes. Throws Error if the
  /// architecture, the recipe and the data do not fit each other, and OutOfMemory if they do not fit the device.
  Problem(Backend& backend, const LabelledGraph& data, const Architecture& architecture, const Recipe& recipe,
          bool prune);
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  ~Problem() = default;

  const PreparedGraph& graph() const { return graph_; }
  const ParameterLayout& layout() const { return layout_; }
  const Recipe& recipe() const { return recipe_; }

  /// Null where an epoch is cut into batches.
  const Part* train() const { return train_; }
  /// What early stopping watches: the validation nodes, on the training pass if the recipe says so.
  const Part& watched() const { return *watched_; }
  const Part& validation() const { return *validation_; }
  const Part& test() const { return *test_; }

  Objective objective(Backend& backend, std::span<const int> rows, std::span<const int> members) const {
    return {backend, graph_.data(), layout_.architecture(), rows, members, recipe_.class_weights};
  }

 private:
  ParameterLayout layout_;
  Recipe recipe_;
  PreparedGraph graph_;
  std::deque<PassData> passes_;
  std::deque<Part> parts_;
  const Part* train_ = nullptr;
  const Part* watched_ = nullptr;
  const Part* validation_ = nullptr;
  const Part* test_ = nullptr;
};

}  // namespace flashgat
