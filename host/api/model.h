#pragma once

#include "flashgat/model.h"
#include "host/api/parameters.h"

namespace flashgat {

/// Padded as one head, or null.
struct DeviceScaling {
  DeviceScaling(Context& context, const Scaling& scaling);

  Buffer<float> scale;
  Buffer<float> shift;
};

struct Model::Impl {
  Impl(Context& context, HostModel stored, Precision gathered);

  HostModel host;
  DeviceParameters parameters;  ///< With each BatchNorm folded into its scale and bias.
  DeviceScaling input_scaling;
  DeviceScaling edge_scaling;
  DeviceScaling output_scaling;
  Precision precision;
  std::vector<int> attention_heads;
};

Model make_model(Context& context, HostModel host, Precision precision);

}  // namespace flashgat
