#pragma once

#include <optional>

#include "host/model/bound_attention.h"
#include "host/model/model.h"
#include "host/model/projection.h"

namespace flashgat {

/// One attention layer bound to its edges, inputs and tables, all of which must outlive it.
class BoundLayer {
 public:
  struct Spec {
    LayerSpec layer;
    PerParameter<const float*> parameters{};
    Projector* sources = nullptr;
    /// The same as `sources` where the targets are its first rows, or null where they have no features.
    Projector* targets = nullptr;
    /// But for what `layer` and `parameters` say, and for the projected rows.
    BoundAttention::Spec attention;
  };

  BoundLayer(Backend& backend, const Spec& spec, Tables tables);

  void forward();

  /// `wanted` holds the gradients of the results, and says where that of the edge features goes, if anywhere.
  /// `num_inputs` is the larger of the two ends' widths.
  void bind_backward(BoundAttention::Gradients wanted, const PerParameter<float*>& gradients, int num_inputs,
                     Arena& scratch);
  /// Overwrites the gradients of the parameters that the pass used.
  void backward();

 private:
  /// A product with its bias.
  struct Projection {
    Projector* input = nullptr;  // Null for one that the layer lacks.
    Parameter weight = kWeight;
    std::optional<Parameter> bias;
    Product product;
    float* bias_gradient = nullptr;
  };

  BoundAttention::Spec bind_projections(const Spec& spec, Tables tables);
  void project(const Projection& projection, const std::optional<Scoring>& scoring);

  Backend& backend_;
  PerParameter<const float*> parameters_;
  Projection source_;
  Projection target_;
  Projection residual_;
  BoundAttention attention_;
};

}  // namespace flashgat
