#pragma once

#include "flashgat/model.h"
#include "host/api/parameters.h"

namespace flashgat {

struct Model::Impl {
  Impl(Context& context, HostModel stored, Precision gathered);

  HostModel host;
  DeviceParameters parameters;  ///< With each BatchNorm folded into its scale and bias.
  Precision precision;
  std::vector<int> attention_heads;
};

Model make_model(Context& context, HostModel host, Precision precision);

}  // namespace flashgat
