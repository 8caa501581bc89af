#include "host/model/parameter_layout.h"

#include <utility>

#include "kernels/cpu/memory.h"

namespace flashgat {

ParameterLayout::ParameterLayout(Architecture architecture) : architecture_(std::move(architecture)) {
  constexpr std::int64_t kAlignment = 16;
  architecture_.validate();
  for (int layer = 0; layer < architecture_.depth(); ++layer) {
    auto& offsets = offsets_.emplace_back();
    for (const Parameter parameter : kParameters) {
      const std::optional<ParameterShape> shape = architecture_.parameter_shape(layer, parameter);
      offsets[parameter] = shape ? size_ : kAbsent;
      if (!shape) continue;
      const std::int64_t rows = shape->inputs ? shape->inputs->width() : 1;
      size_ += round_up(rows * shape->outputs.width(), kAlignment);
    }
  }
}

template <class Visit>
void ParameterLayout::for_each_element(Visit visit) const {
  for (int layer = 0; layer < architecture_.depth(); ++layer) {
    for (const Parameter parameter : kParameters) {
      const std::optional<ParameterShape> shape = architecture_.parameter_shape(layer, parameter);
      if (!shape) continue;
      const HeadShape outputs = shape->outputs;
      const HeadShape inputs = shape->inputs.value_or(HeadShape{});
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

std::vector<float> ParameterLayout::pack(const HostModel& model) const {
  cpu::require_memory(size_ * sizeof(float));
  std::vector<float> array(size_);
  for_each_element([&](int layer, Parameter parameter, std::int64_t index, std::int64_t at) {
    array[at] = model.layers[layer][parameter][index];
  });
  return array;
}

HostModel ParameterLayout::unpack(const std::vector<float>& array) const {
  HostModel model = zero_model(architecture_);
  for_each_element([&](int layer, Parameter parameter, std::int64_t index, std::int64_t at) {
    model.layers[layer][parameter][index] = array[at];
  });
  return model;
}

}  // namespace flashgat
