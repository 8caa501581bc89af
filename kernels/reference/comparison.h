#pragma once

#include <cmath>

#include "kernels/common/precision.h"
#include "kernels/reference/attention.h"

namespace flashgat::reference {

/// The relative error allowed in outputs and gradients. Both half precisions keep gradients in bf16.
constexpr double tolerance(Precision precision) { return precision == Precision::kFloat32 ? 1e-5 : 1e-2; }

/// The norm of the error over the norm of the terms' magnitudes. NaN if any value is, so compare it with <=.
inline double relative_error(const Values& actual, const Sums& expected) {
  double error = 0;
  double scale = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += std::pow(actual[i] - expected[i].value, 2);
    scale += std::pow(expected[i].magnitude, 2);
  }
  return error == 0 ? 0 : std::sqrt(error / scale);
}

}  // namespace flashgat::reference
