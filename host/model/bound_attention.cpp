#include "host/model/bound_attention.h"

#include <utility>

#include "kernels/devices.h"

namespace flashgat {

BoundAttention::BoundAttention(Backend& backend, const Spec& spec, Tables tables) : backend_(backend), spec_(spec) {
  const auto& inputs = spec.inputs;
  const HeadShape shape = spec.shape;
  attention_ = {.incoming = spec.graph.block.incoming,
                .shape = shape,
                .slope = spec.slope,
                .dropout = spec.dropout,
                .precision = spec.precision,
                .values = spec.stored_values != nullptr ? spec.stored_values : inputs.values,
                .epilogue = spec.epilogue,
                .output = spec.output,
                .vector = inputs.vector,
                .weights = spec.weights};
  attention_.epilogue.bias = inputs.bias;
  attention_.epilogue.residual = inputs.residual;
  if (attention_.is_v2()) {
    attention_.target_rows = inputs.targets != nullptr ? inputs.targets : inputs.values;
  } else {
    bind_scores(tables.kept);
  }
  if (spec.stored_values == nullptr && (spec.precision != Precision::kFloat32 || spec.value_dropout.draws.enabled())) {
    void* values = tables.kept.table(num_sources(), shape.width(), spec.precision);
    attention_.values = values;
    if (source_scoring_) {
      source_scoring_->values = values;
    } else {
      rounding_ = {num_sources(),
                   {1, shape.width()},
                   {inputs.values, shape.width(), shape.width()},
                   {values, shape.width(), shape.width(), spec.precision}};
    }
  }
  if (spec.edge_width != 0) bind_edge_features(tables);

  AttentionTape& tape = attention_.tape;
  if (spec.tape != Tape::kNone || spec.weights != nullptr)
    tape.statistics = tables.kept.table(num_targets(), AttentionTape::kStatistics * shape.score_stride());
  if (spec.tape != Tape::kNone) tape.head_outputs = tables.kept.table(num_targets(), shape.width());
  if (spec.tape != Tape::kNone && !attention_.is_edgewise()) {
    const int rows = spec.tape == Tape::kSpent ? std::max(num_sources(), num_targets()) : num_targets();
    tape.slope_terms = tables.kept.table(rows, shape.width());
  }
  tables.scratch.merge.cover(backend.merge_size(shape, attention_.incoming.num_slots, 0));
}

void BoundAttention::bind_scores(Arena& kept) {
  const auto& inputs = spec_.inputs;
  const int stride = spec_.shape.score_stride();
  const auto side = [&](int num_nodes, const float* given, const float* vector, const float* bias,
                        const float*& scores) -> std::optional<ScoreSide> {
    if (given == nullptr && vector != nullptr) {
      const ScoreSide scored{num_nodes, vector, bias, kept.table(num_nodes, stride)};
      scores = scored.scores;
      return scored;
    }
    if (given == nullptr) num_zero_scores_ = std::max(num_zero_scores_, num_nodes);
    scores = given;
    return std::nullopt;
  };
  const auto source =
      side(num_sources(), inputs.source_scores, inputs.source_vector, inputs.source_bias, attention_.source_scores);
  const auto target =
      side(num_targets(), inputs.target_scores, inputs.target_vector, inputs.target_bias, attention_.target_scores);
  for (const float** scores : {&attention_.source_scores, &attention_.target_scores}) {
    if (*scores == nullptr && zero_scores_ == nullptr) zero_scores_ = kept.table(num_zero_scores_, stride);
    if (*scores == nullptr) *scores = zero_scores_;
  }
  if (source) source_scoring_ = {spec_.shape, inputs.values, *source, {}, spec_.value_dropout, spec_.precision};
  if (target && source_scoring_ && inputs.targets == nullptr) {
    source_scoring_->target = *target;
  } else if (target) {
    target_scoring_ = {spec_.shape, inputs.targets != nullptr ? inputs.targets : inputs.values, *target};
  }
}

void BoundAttention::bind_edge_features(Tables tables) {
  const auto& inputs = spec_.inputs;
  const int width = spec_.edge_width;
  EdgeFeatures& edges = attention_.edges;
  edges = {width, inputs.edge_features, spec_.edge_stride, spec_.graph.num_given, nullptr, inputs.edge_weight};
  if (!attention_.is_v2() && inputs.edge_weight != nullptr) {
    float* folded = tables.kept.table(width, spec_.shape.score_stride());
    edge_folding_ = {spec_.shape, inputs.edge_weight, {width, inputs.edge_vector, nullptr, folded}};
    edges.weight = folded;
  }
  if (!spec_.graph.self_loops) return;
  edges.loops = inputs.loop_features;
  if (edges.loops != nullptr) return;
  filling_ = {.incoming = attention_.incoming,
              .skips_loops = true,
              .fill = spec_.fill,
              .constant = spec_.fill_value,
              .width = width,
              .rows = edges.given,
              .row_stride = edges.given_stride,
              .results = tables.kept.table(num_targets(), width),
              .result_stride = width,
              .tallies = spec_.tape != Tape::kNone ? tables.kept.take<Tally>(floats(num_targets(), width)) : nullptr};
  edges.loops = filling_->results;
  tables.scratch.merge.cover(backend_.merge_size({width, 1}, attention_.incoming.num_slots, 0));
}

void BoundAttention::score() {
  if (source_scoring_) backend_.score(*source_scoring_);
  if (target_scoring_) backend_.score(*target_scoring_);
}

void BoundAttention::attend() {
  const TraceRange range("flashgat attend");
  const int stride = spec_.shape.score_stride();
  if (zero_scores_ != nullptr) backend_.clear(zero_scores_, floats(num_zero_scores_, stride));
  if (rounding_) backend_.copy_rows(*rounding_);
  if (edge_folding_) backend_.score(*edge_folding_);
  if (filling_) backend_.reduce_edges(*filling_);
  if (spec_.weights != nullptr) backend_.clear(spec_.weights, floats(spec_.graph.num_ids(), stride));
  backend_.attend(attention_);
}

const AttentionOperands<float*>& BoundAttention::bind_backward(const Gradients& wanted, Arena& scratch) {
  const auto& inputs = spec_.inputs;
  const HeadShape shape = spec_.shape;
  const bool is_v2 = attention_.is_v2();
  gradients_ = wanted.inputs;
  const auto need = [&](float*& gradient, bool needed, int rows, int width) {
    if (needed && gradient == nullptr) gradient = scratch.table(rows, width);
  };
  // The slope terms are done with before the first gradient of the values is written.
  if (spec_.tape == Tape::kSpent && gradients_.values == nullptr) gradients_.values = attention_.tape.slope_terms;
  if (spec_.tape == Tape::kKept) {
    // The pass completes the targets' records, so it works on a copy of them.
    const int width = AttentionTape::kStatistics * shape.score_stride();
    float* records = scratch.table(num_targets(), width);
    record_copy_ = {num_targets(),
                    {1, width},
                    {std::exchange(attention_.tape.statistics, records), width, width},
                    {records, width, width}};
  }
  need(gradients_.values, true, num_sources(), shape.width());
  need(gradients_.targets, is_v2 || inputs.targets != nullptr, num_targets(), shape.width());
  need(gradients_.vector, is_v2, 1, shape.width());
  need(gradients_.source_scores, !is_v2, num_sources(), shape.score_stride());
  need(gradients_.target_scores, !is_v2, num_targets(), shape.score_stride());
  need(gradients_.source_vector, inputs.source_vector != nullptr, 1, shape.width());
  need(gradients_.target_vector, inputs.target_vector != nullptr, 1, shape.width());
  need(weight_dots_, wanted.weights != nullptr, num_targets(), shape.score_stride());

  AttentionGradients& pass = attention_gradients_;
  pass = {.outgoing = spec_.graph.block.outgoing,
          .output = wanted.output,
          .heads = const_cast<float*>(wanted.output),
          .values = gradients_.values,
          .source_scores = gradients_.source_scores,
          .target_scores = gradients_.target_scores,
          .bias = gradients_.bias,
          .residual = gradients_.residual,
          .weights = wanted.weights,
          .weight_dots = weight_dots_,
          .target_rows = gradients_.targets,
          .targets_are_values = is_v2 && inputs.targets == nullptr};
  if (!attention_.passes_gradient_on() && !(attention_.can_work_in_place() && wanted.may_overwrite_output))
    pass.heads = scratch.table(num_targets(), attention_.output_width(), gradient_precision(spec_.precision));
  need(pass.vector_terms, is_v2, num_targets(), shape.width());
  need(pass.edge_scores, is_v2 ? spec_.edge_width != 0 : attention_.is_edgewise(), spec_.graph.num_ids(),
       shape.score_stride());
  if (spec_.edge_width != 0) bind_edge_feature_gradients(scratch);

  const int num_slots = std::max(attention_.incoming.num_slots, pass.outgoing.num_slots);
  const std::int64_t num_sums = std::int64_t{std::max(spec_.edge_width, 4)} * shape.width() + 16;
  scratch.merge.cover(backend_.merge_size(shape, num_slots, num_sums));
  scratch.merge.cover(backend_.merge_size({shape.heads, 1}, num_slots, num_sums));
  return gradients_;
}

void BoundAttention::bind_edge_feature_gradients(Arena& scratch) {
  const int width = spec_.edge_width;
  const int row_width = spec_.shape.width();
  if (attention_.is_v2())
    attention_gradients_.edge_signs = scratch.take<std::uint8_t>(floats(spec_.graph.num_ids(), row_width / 4));
  edge_gradients_ = {spec_.graph.num_ids(), gradients_.edge_weight, gradients_.edge_features, gradients_.loop_features};
  if (edge_folding_ && (gradients_.edge_weight != nullptr || gradients_.edge_vector != nullptr)) {
    edge_gradients_.weight = scratch.table(width, spec_.shape.score_stride());
    if (gradients_.edge_weight == nullptr) gradients_.edge_weight = scratch.table(width, row_width);
    if (gradients_.edge_vector == nullptr) gradients_.edge_vector = scratch.table(1, row_width);
  }
  if (edge_gradients_.given == nullptr && edge_gradients_.loops == nullptr) return;
  if (edge_gradients_.given == nullptr) edge_gradients_.given = scratch.table(spec_.graph.num_given, width);
  if (edge_gradients_.loops == nullptr && spec_.graph.self_loops)
    edge_gradients_.loops = scratch.table(num_targets(), width);
}

EdgeReduction BoundAttention::sum_by_target(const float* rows, const float* factors, float* results) const {
  const int stride = spec_.shape.score_stride();
  return {.incoming = attention_.incoming,
          .fill = Fill::kSum,
          .width = spec_.shape.heads,
          .rows = rows,
          .factors = factors,
          .row_stride = stride,
          .results = results,
          .result_stride = stride};
}

void BoundAttention::backward() {
  const TraceRange range("flashgat attend backward");
  const AttentionGradients& pass = attention_gradients_;
  const HeadShape shape = spec_.shape;
  const int num_ids = spec_.graph.num_ids();
  if (record_copy_) backend_.copy_rows(*record_copy_);
  if (weight_dots_ != nullptr) backend_.reduce_edges(sum_by_target(spec_.weights, pass.weights, weight_dots_));
  if (pass.edge_scores != nullptr) backend_.clear(pass.edge_scores, floats(num_ids, shape.score_stride()));
  backend_.attend_backward(attention_, pass);
  if (spec_.edge_width != 0) edge_features_backward();
  if (attention_.is_v2()) return backend_.sum_columns({num_targets(), shape, pass.vector_terms, gradients_.vector});
  if (pass.edge_scores != nullptr) backend_.reduce_edges(sum_by_target(pass.edge_scores, nullptr, pass.target_scores));
  scores_backward();
}

void BoundAttention::edge_features_backward() {
  const int width = spec_.edge_width;
  const bool through_fill = filling_ && edge_gradients_.given != nullptr;
  // A target past the last source has no loop, and so no gradient.
  if (through_fill) backend_.clear(edge_gradients_.loops, floats(num_targets(), width));
  backend_.edge_features_backward(attention_, attention_gradients_, edge_gradients_);
  if (through_fill) backend_.reduce_edges_backward({*filling_, edge_gradients_.loops, edge_gradients_.given});
  if (!edge_folding_ || edge_gradients_.weight == nullptr) return;
  backend_.clear(gradients_.edge_weight, floats(width, spec_.shape.width()));
  backend_.score_backward(*edge_folding_, {gradients_.edge_weight, {edge_gradients_.weight, gradients_.edge_vector}});
}

void BoundAttention::scores_backward() {
  const ScoreSideGradients source{gradients_.source_scores, gradients_.source_vector, gradients_.source_bias};
  const ScoreSideGradients target{gradients_.target_scores, gradients_.target_vector, gradients_.target_bias};
  if (source_scoring_) {
    const bool scores_targets = source_scoring_->target.vector != nullptr;
    backend_.score_backward(*source_scoring_,
                            {gradients_.values, source, scores_targets ? target : ScoreSideGradients{}});
  }
  const bool own_rows = spec_.inputs.targets != nullptr;
  if (own_rows) backend_.clear(gradients_.targets, floats(num_targets(), spec_.shape.width()));
  if (target_scoring_)
    backend_.score_backward(*target_scoring_, {own_rows ? gradients_.targets : gradients_.values, target});
}

}  // namespace flashgat
