#pragma once

#include <memory>
#include <vector>

#include "host/model/model.h"
#include "host/model/projection.h"

namespace flashgat {

/// One attention layer bound to its edges, with all the memory that its passes need.
class Layer {
 public:
  struct Spec {
    LayerSpec layer;
    float slope = 0.2F;
    Precision precision = Precision::kFloat32;
    Block block;
    PerParameter<float*> parameters{};
    PerParameter<float*> gradients{};  ///< All null for inference.
    RowDropout value_dropout;
    Dropout attention_dropout;
    RowDropout output_dropout;
  };

  Layer(Backend& backend, const Spec& spec, std::unique_ptr<Projection> projection);

  void forward();
  /// Follows `forward`, once `output_gradients` are filled in. Overwrites those, and the parameters' gradients.
  void backward();

  /// [targets, masks of the output dropout, output width]
  const float* output() const { return attention_.output; }
  /// Shaped like the output; null for inference.
  float* output_gradients() const { return output_gradients_; }

 private:
  float* table(int rows, int width, Precision precision = Precision::kFloat32);
  void prepare_backward(const Spec& spec);

  Backend& backend_;
  std::unique_ptr<Projection> projection_;
  std::vector<Buffer<float>> tables_;
  float* projected_;
  float* output_gradients_ = nullptr;
  Scoring scoring_;
  Attention attention_;
  AttentionGradients attention_gradients_;
  ScoringGradients scoring_gradients_;
};

}  // namespace flashgat
