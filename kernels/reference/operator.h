// The whole attention operator, as flashgat/attention.h describes it, in the plain style of the attention within it.
#pragma once

#include "flashgat/attention.h"
#include "kernels/reference/attention.h"

namespace flashgat::reference {

struct Operator {
  Graph graph;  ///< As given.
  bool self_loops = false;
  std::size_t heads = 1;
  std::size_t channels = 1;
  double slope = 0.2;
  bool average_heads = false;
  std::size_t edge_width = 0;
  Fill fill = Fill::kMean;
  double fill_value = 0;
  AttentionOperands<Values> inputs;  ///< Empty where absent.

  // Dropout's factors; empty for none.
  Values value_factors;  ///< [sources, heads, channels], once the values are scored.
  Values edge_factors;   ///< [given edges + added loops, heads]
};

/// A forward pass, which keeps all that its backward pass needs.
class OperatorPass {
 public:
  explicit OperatorPass(Operator arguments);

  const Values& output() const { return output_; }
  /// [given edges + added loops, heads]
  Values weights() const;
  /// `weight_gradients` is optional.
  AttentionOperands<Sums> backward(const Values& output_gradients, const Values& weight_gradients) const;

 private:
  void list_edges();
  void fill_features();
  void project_features();
  Values scores(const Values& given, const Values& rows, const Values& vector, const Values& bias,
                std::size_t nodes) const;
  void scores_backward(const Sums& gradient, const Values& rows, const Values& vector, Sums& row_sums,
                       Sums& vector_sums, Sums& bias_sums) const;
  void features_backward(const Sums& terms, AttentionOperands<Sums>& gradients) const;
  /// Of an array with a row for each id, the rows of the edges that take part.
  Values by_edge(const Values& by_id, std::size_t width) const;
  const Values& target_rows() const {
    return args_.inputs.targets.empty() ? args_.inputs.values : args_.inputs.targets;
  }
  std::size_t output_index(std::size_t element) const { return element / width_ * outputs_ + element % outputs_; }

  Operator args_;
  std::size_t width_, outputs_, num_given_, num_loops_;
  double head_share_;
  std::vector<std::size_t> ids_;  // Of the edges that take part.
  Values features_;               // By id.
  Values fill_derivatives_;       // Of its target's loop, by each given feature.
  Attention attention_;
  Values output_;
};

}  // namespace flashgat::reference
