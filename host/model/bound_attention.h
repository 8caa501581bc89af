#pragma once

#include <cstdint>
#include <optional>

#include "flashgat/attention.h"
#include "host/graph/plan.h"

namespace flashgat {

/// All of a layer but its dense projections, bound to a graph and to tables in the kernels' padded layout.
class BoundAttention {
 public:
  enum class Tape : std::uint8_t {
    kNone,
    kKept,   ///< The backward pass only reads it.
    kSpent,  ///< The backward pass reuses its memory, so it can run only once for each forward pass.
  };

  struct Spec {
    PlannedGraph graph;
    HeadShape shape;
    float slope = 0.2F;
    /// `values` may be null if `stored_values` are given and nothing is scored from them.
    AttentionOperands<const float*> inputs;
    Precision precision = Precision::kFloat32;
    const void* stored_values = nullptr;  ///< Optional: the values in that precision.
    int edge_width = 0;
    int edge_stride = 0;
    Fill fill = Fill::kMean;
    float fill_value = 0;
    RowDropout value_dropout;  ///< For GAT with a source vector.
    Dropout dropout;
    Epilogue epilogue;  ///< Its bias and residual are taken from the inputs.
    float* output = nullptr;
    float* weights = nullptr;  ///< Optional. The backward pass reads them if they have a gradient.
    Tape tape = Tape::kNone;
  };

  struct Gradients {
    const float* output = nullptr;
    bool may_overwrite_output = false;
    const float* weights = nullptr;
    AttentionOperands<float*> inputs;  ///< Those that are wanted. Edge features are [edges, edge_width].
  };

  BoundAttention(Backend& backend, const Spec& spec, Tables tables);

  bool is_v2() const { return attention_.is_v2(); }

  /// What must be done to the values' and the targets' rows before `attend`, by `score` or by whatever makes them.
  const std::optional<Scoring>& source_scoring() const { return source_scoring_; }
  const std::optional<Scoring>& target_scoring() const { return target_scoring_; }
  void score();
  void attend();

  /// Returns where the gradients will be. Those of the values and of any targets' rows are always among them.
  const AttentionOperands<float*>& bind_backward(const Gradients& wanted, Arena& scratch);
  void backward();

 private:
  void bind_scores(Arena& kept);
  void bind_edge_features(Tables tables);
  void bind_edge_feature_gradients(Arena& scratch);
  void edge_features_backward();
  void scores_backward();
  EdgeReduction sum_by_target(const float* rows, const float* factors, float* results) const;

  int num_sources() const { return spec_.graph.block.num_sources(); }
  int num_targets() const { return spec_.graph.block.num_targets(); }
  std::size_t floats(int rows, int width) const { return static_cast<std::size_t>(rows) * width; }

  Backend& backend_;
  Spec spec_;
  Attention attention_;
  std::optional<Scoring> source_scoring_;
  std::optional<Scoring> target_scoring_;
  std::optional<RowCopy> rounding_;
  float* zero_scores_ = nullptr;  // For an end that has no share in the scores.
  int num_zero_scores_ = 0;
  std::optional<Scoring> edge_folding_;   // Takes GAT's edge weight and vector to one weight for each head.
  std::optional<EdgeReduction> filling_;  // Makes the added loops' features.

  AttentionOperands<float*> gradients_;
  AttentionGradients attention_gradients_;
  EdgeFeatureGradients edge_gradients_;
  float* weight_dots_ = nullptr;
  std::optional<RowCopy> record_copy_;
};

}  // namespace flashgat
