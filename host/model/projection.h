#pragma once

#include <memory>

#include "host/model/input.h"
#include "kernels/blas.h"

namespace flashgat {

/// Where a network computes.
struct Context {
  Backend& backend;
  Blas& blas;
};

/// The first step of a layer: projected = dropout(input) * weight.
class Projection {
 public:
  struct Spec {
    int num_rows = 0;
    HeadShape input_shape;
    HeadShape shape;
    RowDropout dropout;                ///< One mask, or one for each head.
    const float* weight = nullptr;     ///< [input width, width]
    float* weight_gradient = nullptr;  ///< Null for inference.
  };

  Projection() = default;
  Projection(const Projection&) = delete;
  Projection& operator=(const Projection&) = delete;
  virtual ~Projection() = default;

  /// Writes `projected`, which is where `scoring` reads, and scores it.
  virtual void forward(float* projected, const Scoring& scoring) = 0;
  virtual void backward(const float* projected_gradients) = 0;
};

/// Projects the features, which must outlive the result.
std::unique_ptr<Projection> project_features(Context context, const Projection::Spec& spec, const Input& input);

/// Projects a layer's output, to which that layer has already applied `spec.dropout`. The backward pass also writes
/// `row_gradients`, shaped like `rows`.
std::unique_ptr<Projection> project_rows(Context context, const Projection::Spec& spec, const float* rows,
                                         float* row_gradients);

}  // namespace flashgat
