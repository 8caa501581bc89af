#pragma once

#include <cstdint>
#include <vector>

#include "host/model/layer.h"
#include "host/model/parameter_layout.h"

namespace flashgat {

/// Dropout always applies to each layer's input and attention weights.
struct DropoutPlan {
  float rate = 0;
  bool mask_per_head = false;  ///< Each head sees its layer's input under a mask of its own.
  bool on_values = false;      ///< Also drops the projected rows, once they are scored.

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

/// A stack of layers bound to a subgraph, its input and an array of parameters, all of which must outlive it.
class Network {
 public:
  Network(Context context, const ParameterLayout& layout, float* parameters, const Subgraph& subgraph,
          const Input& input, Precision precision = Precision::kFloat32, const TrainingSetup& training = {});

  void forward();
  /// Follows `forward`, once `logit_gradients` are filled in.
  void backward();

  /// A row for each of the subgraph's last targets, padded as one head.
  const float* logits() const { return layers_.back().output(); }
  float* logit_gradients() const { return layers_.back().output_gradients(); }

 private:
  std::vector<Layer> layers_;
};

}  // namespace flashgat
