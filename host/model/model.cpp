#include "host/model/model.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "host/support/random.h"
#include "kernels/common/error.h"
#include "kernels/cpu/memory.h"

namespace flashgat {
namespace {

void require_within(std::string_view what, std::int64_t value, int limit) {
  if (value < 1 || value > limit) throw Error(fmt::format("{} must be from 1 to {}, not {}", what, limit, value));
}

float initial_bound(Initialisation scheme, Parameter parameter, int inputs, HeadShape shape) {
  const auto glorot = [](int fan_sum) { return std::sqrt(6.0F / static_cast<float>(fan_sum)); };
  const bool weight = parameter == kWeight;
  if (scheme == Initialisation::kGlorotPerHead) return glorot(shape.channels + (weight ? inputs : 1));
  if (scheme == Initialisation::kGlorotPerLayer) {
    return glorot(weight ? inputs + shape.unpadded_width() : shape.heads + shape.channels);
  }
  constexpr float kGain = 1.414F;
  return kGain * glorot(weight ? inputs + shape.channels : 2 * shape.channels + 1);
}

}  // namespace

std::vector<std::int64_t> Architecture::tensor_shape(int layer, Parameter parameter) const {
  const LayerSpec& spec = layers[layer];
  if (parameter == kWeight) return {spec.shape.unpadded_width(), input_shape(layer).unpadded_width()};
  if (parameter == kSourceVector || parameter == kTargetVector) return {1, spec.shape.heads, spec.shape.channels};
  if (parameter == kBias && spec.bias) return {spec.output_shape().unpadded_width()};
  if (parameter != kBias && spec.score_bias) return {spec.shape.heads};
  return {};
}

std::int64_t Architecture::tensor_size(int layer, Parameter parameter) const {
  const std::vector<std::int64_t> shape = tensor_shape(layer, parameter);
  return shape.empty() ? 0 : std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::int64_t Architecture::num_parameters() const {
  std::int64_t count = 0;
  for (int layer = 0; layer < depth(); ++layer) {
    for (const Parameter parameter : kParameters) count += tensor_size(layer, parameter);
  }
  return count;
}

void Architecture::validate() const {
  require_within("the number of layers", depth(), kMaxLayers);
  require_within("the number of input features", num_inputs, kMaxInputs);
  for (const LayerSpec& layer : layers) {
    require_within("a layer's heads", layer.shape.heads, kMaxHeads);
    require_within("a layer's heads x channels", std::int64_t{layer.shape.heads} * layer.shape.channels,
                   kMaxLayerWidth);
  }
  if (!std::isfinite(slope)) throw Error("LeakyReLU's slope must be finite");
  if (layers.back().output_shape().heads != 1) {
    throw Error("the last layer concatenates its heads; it must have one head, or average them");
  }
}

std::string Architecture::summary() const {
  std::string text = std::to_string(num_inputs);
  for (const LayerSpec& layer : layers) {
    text += fmt::format(" -> {}x{}{}", layer.shape.heads, layer.shape.channels,
                        layer.average_heads && layer.shape.heads > 1 ? " averaged" : "");
  }
  return text;
}

Model zero_model(const Architecture& architecture) {
  cpu::require_memory(architecture.num_parameters() * sizeof(float));
  Model model{.architecture = architecture};
  for (int layer = 0; layer < architecture.depth(); ++layer) {
    auto& tensors = model.layers.emplace_back();
    for (const Parameter parameter : kParameters) tensors[parameter].resize(architecture.tensor_size(layer, parameter));
  }
  return model;
}

Model initial_model(const Architecture& architecture, Initialisation scheme, std::uint64_t seed) {
  Random random(seed, Random::Purpose::kWeights);
  Model model = zero_model(architecture);
  for (int layer = 0; layer < architecture.depth(); ++layer) {
    for (const Parameter parameter : {kWeight, kSourceVector, kTargetVector}) {
      const float bound = initial_bound(scheme, parameter, architecture.input_shape(layer).unpadded_width(),
                                        architecture.layers[layer].shape);
      for (float& value : model.layers[layer][parameter]) value = random.symmetric(bound);
    }
  }
  return model;
}

}  // namespace flashgat
