#pragma once

#include "host/model/model.h"
#include "kernels/reference/layer.h"
#include "tests/support/arrays.h"

namespace flashgat::test {

inline Values as_values(const std::vector<float>& floats) { return {floats.begin(), floats.end()}; }

reference::Layer reference_layer(const LayerSpec& spec, const PerParameter<std::vector<float>>& tensors);

void expect_gradients(const LayerSpec& spec, const PerParameter<std::vector<float>>& actual,
                      reference::LayerTensors<Sums> expected, double tolerance);

}  // namespace flashgat::test
