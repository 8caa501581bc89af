#pragma once

#include <array>
#include <string_view>

#include "flashgat/types.h"
#include "kernels/common/host_device.h"

namespace flashgat {

inline constexpr std::array<std::string_view, 3> kPrecisionNames{"float32", "bf16", "fp16"};

FLASHGAT_HOST_DEVICE constexpr int bytes_of(Precision precision) { return precision == Precision::kFloat32 ? 4 : 2; }

/// The gradients of a mean over many nodes underflow fp16, so they take bf16 and need no loss scaling.
FLASHGAT_HOST_DEVICE constexpr Precision gradient_precision(Precision values) {
  return values == Precision::kFloat32 ? Precision::kFloat32 : Precision::kBfloat16;
}

}  // namespace flashgat
