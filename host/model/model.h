// A model in host memory, with its tensors unpadded and shaped as PyG shapes them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/common/operations.h"

namespace flashgat {

enum Parameter : std::uint8_t { kWeight, kSourceVector, kTargetVector, kSourceBias, kTargetBias, kBias };

inline constexpr std::array kParameters{kWeight, kSourceVector, kTargetVector, kSourceBias, kTargetBias, kBias};

template <class T>
using PerParameter = std::array<T, kParameters.size()>;

/// PyG's names. It has no score biases.
inline constexpr PerParameter<std::string_view> kParameterNames{"lin.weight",   "att_src",      "att_dst",
                                                                "att_src_bias", "att_dst_bias", "bias"};

struct LayerSpec {
  HeadShape shape;
  bool average_heads = false;
  Activation activation = Activation::kNone;
  bool bias = true;
  bool score_bias = false;

  HeadShape output_shape() const { return {average_heads ? 1 : shape.heads, shape.channels}; }
};

struct Architecture {
  static constexpr int kMaxLayers = 1024;
  static constexpr int kMaxHeads = 1024;
  static constexpr int kMaxLayerWidth = 1 << 16;
  static constexpr int kMaxInputs = 1 << 20;

  int num_inputs = 0;
  float slope = 0.2F;
  std::vector<LayerSpec> layers;

  int depth() const { return static_cast<int>(layers.size()); }
  int num_classes() const { return layers.back().shape.channels; }
  HeadShape input_shape(int layer) const {
    return layer == 0 ? HeadShape{1, num_inputs} : layers[layer - 1].output_shape();
  }

  /// Empty where the layer lacks the parameter.
  std::vector<std::int64_t> tensor_shape(int layer, Parameter parameter) const;
  std::int64_t tensor_size(int layer, Parameter parameter) const;
  std::int64_t num_parameters() const;

  /// Throws Error for an architecture that is past the limits above, or that does not end in one row of logits.
  void validate() const;
  /// As in "1433 -> 8x8 -> 1x7".
  std::string summary() const;
};

struct Model {
  Architecture architecture;
  std::vector<PerParameter<std::vector<float>>> layers;
  std::vector<std::string> class_names;  ///< Empty where they are unknown.
};

Model zero_model(const Architecture& architecture);

/// The bounds of the uniform initial weights. docs/recipes.md gives the formulas.
enum class Initialisation : std::uint8_t { kGlorotPerHead, kXavierWithGain, kGlorotPerLayer };

/// Biases start at zero.
Model initial_model(const Architecture& architecture, Initialisation scheme, std::uint64_t seed);

}  // namespace flashgat
