#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/common/host_device.h"

namespace flashgat {

/// How the rows that attention gathers are stored. They are rounded to nearest, ties to even. Everything else, and
/// every sum, is float32.
enum class Precision : std::uint8_t { kFloat32, kBfloat16, kFloat16 };

inline constexpr std::array<std::string_view, 3> kPrecisionNames{"float32", "bf16", "fp16"};

/// `name` must be one of those.
constexpr Precision precision_named(std::string_view name) {
  return static_cast<Precision>(std::find(kPrecisionNames.begin(), kPrecisionNames.end(), name) -
                                kPrecisionNames.begin());
}

FLASHGAT_HOST_DEVICE constexpr int bytes_of(Precision precision) { return precision == Precision::kFloat32 ? 4 : 2; }

/// The gradients of a mean over many nodes underflow fp16, so they take bf16 and need no loss scaling.
FLASHGAT_HOST_DEVICE constexpr Precision gradient_precision(Precision values) {
  return values == Precision::kFloat32 ? Precision::kFloat32 : Precision::kBfloat16;
}

}  // namespace flashgat
