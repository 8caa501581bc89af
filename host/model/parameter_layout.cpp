#include "host/model/parameter_layout.h"

#include <utility>

#include "kernels/cpu/memory.h"

namespace flashgat {
namespace {

constexpr std::int64_t kAlignment = 16;

/// How the tensor's first dimension is padded.
HeadShape padding_of(const LayerSpec& spec, Parameter parameter) {
  if (parameter == kSourceBias || parameter == kTargetBias) return {1, spec.shape.heads};
  return parameter == kBias ? spec.output_shape() : spec.shape;
}

}  // namespace

ParameterLayout::ParameterLayout(Architecture architecture) : architecture_(std::move(architecture)) {
  architecture_.validate();
  for (int layer = 0; layer < architecture_.depth(); ++layer) {
    auto& offsets = offsets_.emplace_back();
    for (const Parameter parameter : kParameters) {
      offsets[parameter] = size_;
      if (architecture_.tensor_size(layer, parameter) == 0) continue;
      const std::int64_t rows = parameter == kWeight ? architecture_.input_shape(layer).width() : 1;
      size_ += round_up(rows * padding_of(architecture_.layers[layer], parameter).width(), kAlignment);
    }
  }
}

PerParameter<float*> ParameterLayout::tensors(int layer, float* array) const {
  PerParameter<float*> pointers{};
  for (const Parameter parameter : kParameters) {
    if (array != nullptr && architecture_.tensor_size(layer, parameter) != 0) {
      pointers[parameter] = array + offsets_[layer][parameter];
    }
  }
  return pointers;
}

template <class Visit>
void ParameterLayout::for_each_element(Visit visit) const {
  for (int layer = 0; layer < architecture_.depth(); ++layer) {
    for (const Parameter parameter : kParameters) {
      if (architecture_.tensor_size(layer, parameter) == 0) continue;
      const HeadShape outputs = padding_of(architecture_.layers[layer], parameter);
      const HeadShape inputs = parameter == kWeight ? architecture_.input_shape(layer) : HeadShape{};
      std::int64_t index = 0;
      for (int output = 0; output < outputs.unpadded_width(); ++output) {
        const std::int64_t first = offsets_[layer][parameter] + outputs.padded_column(output);
        for (int head = 0; head < inputs.heads; ++head) {
          for (int channel = 0; channel < inputs.channels; ++channel) {
            visit(layer, parameter, index++,
                  first + (std::int64_t{head} * inputs.stride() + channel) * outputs.width());
          }
        }
      }
    }
  }
}

std::vector<float> ParameterLayout::pack(const Model& model) const {
  cpu::require_memory(size_ * sizeof(float));
  std::vector<float> array(size_);
  for_each_element([&](int layer, Parameter parameter, std::int64_t index, std::int64_t at) {
    array[at] = model.layers[layer][parameter][index];
  });
  return array;
}

Model ParameterLayout::unpack(const std::vector<float>& array) const {
  Model model = zero_model(architecture_);
  for_each_element([&](int layer, Parameter parameter, std::int64_t index, std::int64_t at) {
    model.layers[layer][parameter][index] = array[at];
  });
  return model;
}

}  // namespace flashgat
