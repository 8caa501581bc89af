#include "tests/support/layers.h"

namespace flashgat::test {

reference::Layer reference_layer(const LayerSpec& spec, const PerParameter<std::vector<float>>& tensors) {
  reference::Layer layer{.heads = static_cast<std::size_t>(spec.shape.heads),
                         .channels = static_cast<std::size_t>(spec.shape.channels),
                         .slope = spec.slope,
                         .average_heads = spec.average_heads,
                         .elu = spec.activation == Activation::kElu,
                         .relu = spec.activation == Activation::kRelu,
                         .fill = spec.fill,
                         .fill_value = spec.fill_value};
  for (std::size_t i = 0; i < layer.tensors.all().size(); ++i) *layer.tensors.all()[i] = as_values(tensors[i]);
  return layer;
}

void expect_gradients(const LayerSpec& spec, const PerParameter<std::vector<float>>& actual,
                      reference::LayerTensors<Sums> expected, double tolerance) {
  for (std::size_t i = 0; i < expected.all().size(); ++i)
    EXPECT_TRUE(close(as_values(actual[i]), *expected.all()[i], tolerance)) << spec.name_of(kParameters[i]);
}

}  // namespace flashgat::test
