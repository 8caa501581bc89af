#pragma once

#include <span>
#include <vector>

#include "host/graph/labelled_graph.h"
#include "host/model/model.h"

namespace flashgat {

/// A loss over some of the output rows of a pass, with its answers in back-end memory.
class Objective {
 public:
  /// `rows` are the nodes of all output rows, and `members`, which are labelled, are those that count.
  /// `class_weights` is empty, or has a factor for each class or for each label's positives.
  Objective(Backend& backend, const LabelledGraph& data, const Architecture& architecture, std::span<const int> rows,
            std::span<const int> members, std::vector<float> class_weights);

  /// `gradients` is optional. All three are in back-end memory.
  void measure(Backend& backend, const float* outputs, Metrics* metrics, float* gradients = nullptr) const;

  /// The members, in the order of their rows.
  const std::vector<int>& nodes() const { return nodes_; }
  /// Their outputs, without padding and in the model's units.
  Matrix read_outputs(Backend& backend, const float* outputs) const;

 private:
  LabelKind kind_;
  HeadShape shape_;
  Scaling output_scaling_;
  int num_rows_;
  std::vector<int> nodes_;
  std::vector<int> member_rows_;
  std::int64_t num_known_ = 0;
  Buffer<int> labels_;
  Buffer<float> targets_;
  Buffer<float> weights_;
};

}  // namespace flashgat
