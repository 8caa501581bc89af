#pragma once

#include "host/api/session.h"
#include "host/model/parameter_layout.h"
#include "host/model/projection.h"

namespace flashgat {

/// A model's parameters on one device.
struct DeviceParameters {
  DeviceParameters(Context& context, const HostModel& model);

  /// Throws Error for a context on another device. Loads its BLAS the first time.
  Compute compute_on(Context& context) const;

  ParameterLayout layout;
  Device device;
  int device_index;
  Buffer<float> values;
};

}  // namespace flashgat
