#pragma once

#include <cstdint>
#include <vector>

#include "host/model/bound_layer.h"
#include "host/model/parameter_layout.h"

namespace flashgat {

/// Dropout always applies to each layer's input and attention weights.
struct DropoutPlan {
  float rate = 0;
  bool mask_per_head = false;  ///< Each head sees its layer's input under a mask of its own.
  bool on_values = false;      ///< Also drops the projected rows, once they are scored.

  /// Without what the model has no place for: a residual has no heads to mask apart, and GATv2 scores its values.
  DropoutPlan fitted_to(const Architecture& architecture) const;

  enum class Site : std::uint8_t { kInput, kValues, kAttention };
  /// Disabled without a clock.
  Dropout draws(const RandomClock* clock, int layer, Site site) const;
  int input_masks(HeadShape shape) const {
    return mask_per_head && Dropout::with_rate(rate, nullptr, 0).enabled() ? shape.heads : 1;
  }
};

/// What a network needs to train, beyond what it needs to predict.
struct TrainingSetup {
  float* gradients = nullptr;
  DropoutPlan dropout;
  const RandomClock* clock = nullptr;
};

/// A stack of attention layers bound to a subgraph, its input and an array of parameters, all of which must outlive it.
class Network {
 public:
  Network(Compute compute, const ParameterLayout& layout, const float* parameters, const Subgraph& subgraph,
          const Input& input, Precision precision = Precision::kFloat32, const TrainingSetup& training = {});

  void forward();
  /// Follows `forward`, once `logit_gradients` are filled in.
  void backward();

  /// A row for each of the subgraph's last targets, padded as one head.
  const float* logits() const { return output_; }
  float* logit_gradients() const { return output_gradients_; }

 private:
  Arena arena_;
  std::vector<std::unique_ptr<Projector>> inputs_;
  std::vector<BoundLayer> layers_;
  float* output_ = nullptr;
  float* output_gradients_ = nullptr;
};

}  // namespace flashgat
