#include "host/model/layer.h"

#include <utility>

namespace flashgat {

Layer::Layer(Backend& backend, const Spec& spec, std::unique_ptr<Projection> projection)
    : backend_(backend),
      projection_(std::move(projection)),
      projected_(table(spec.block.num_sources(), spec.layer.shape.width())) {
  const HeadShape shape = spec.layer.shape;
  const int sources = spec.block.num_sources();
  const int targets = spec.block.num_targets();
  const auto& parameters = spec.parameters;
  const bool copies_values = spec.value_dropout.draws.enabled() || spec.precision != Precision::kFloat32;
  scoring_ = {
      .shape = shape,
      .projected = projected_,
      .source = {sources, parameters[kSourceVector], parameters[kSourceBias], table(sources, shape.score_stride())},
      .target = {targets, parameters[kTargetVector], parameters[kTargetBias], table(targets, shape.score_stride())},
      .dropout = spec.value_dropout,
      .precision = spec.precision,
      .values = copies_values ? table(sources, shape.width(), spec.precision) : nullptr};
  attention_ = {.incoming = spec.block.incoming,
                .shape = shape,
                .slope = spec.slope,
                .dropout = spec.attention_dropout,
                .precision = spec.precision,
                .values = copies_values ? scoring_.values : projected_,
                .source_scores = scoring_.source.scores,
                .target_scores = scoring_.target.scores,
                .epilogue = {spec.layer.average_heads, parameters[kBias], spec.layer.activation, spec.output_dropout},
                .output = table(targets, spec.output_dropout.masks * spec.layer.output_shape().width())};
  if (spec.gradients[kWeight] != nullptr) prepare_backward(spec);
}

void Layer::prepare_backward(const Spec& spec) {
  const HeadShape shape = spec.layer.shape;
  const int sources = spec.block.num_sources();
  const int targets = spec.block.num_targets();
  const auto& gradients = spec.gradients;
  attention_.tape = {.head_outputs = table(targets, shape.width()),
                     .slope_terms = table(targets, shape.width()),
                     .statistics = table(targets, AttentionTape::kStatistics * shape.score_stride())};
  output_gradients_ = table(targets, spec.output_dropout.masks * attention_.output_width());
  attention_gradients_ = {.outgoing = spec.block.outgoing,
                          .output = output_gradients_,
                          .heads = attention_.can_work_in_place()
                                       ? output_gradients_
                                       : table(targets, attention_.output_width(), gradient_precision(spec.precision)),
                          .values = table(sources, shape.width()),
                          .source_scores = table(sources, shape.score_stride()),
                          .target_scores = table(targets, shape.score_stride()),
                          .bias = gradients[kBias]};
  scoring_gradients_ = {
      .rows = attention_gradients_.values,
      .source = {attention_gradients_.source_scores, gradients[kSourceVector], gradients[kSourceBias]},
      .target = {attention_gradients_.target_scores, gradients[kTargetVector], gradients[kTargetBias]}};
}

float* Layer::table(int rows, int width, Precision precision) {
  const std::size_t bytes = static_cast<std::size_t>(rows) * width * bytes_of(precision);
  return tables_.emplace_back(backend_.zeros<float>(bytes / sizeof(float))).data();
}

void Layer::forward() {
  projection_->forward(projected_, scoring_);
  backend_.attend(attention_);
}

void Layer::backward() {
  backend_.attend_backward(attention_, attention_gradients_);
  backend_.score_backward(scoring_, scoring_gradients_);
  projection_->backward(scoring_gradients_.rows);
}

}  // namespace flashgat
