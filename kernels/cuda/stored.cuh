// Quads in tables of any Precision.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "kernels/common/precision.h"
#include "kernels/cuda/quad.cuh"

namespace flashgat::cuda {

/// A quad as it lies in memory. Gathers hold several like this, so that no load waits for another's conversion.
template <class Stored>
struct StoredQuad {
  std::conditional_t<sizeof(Stored) == sizeof(float), float4, uint2> bits{};

  /// Only for memory that the running kernel does not write.
  __device__ static StoredQuad load(const Stored* address) {
    return {__ldg(reinterpret_cast<const decltype(bits)*>(address))};
  }
  __device__ void store(Stored* address) const { *reinterpret_cast<decltype(bits)*>(address) = bits; }

  __device__ static StoredQuad round(float4 value) {
    if constexpr (std::is_same_v<Stored, float>) {
      return {value};
    } else {
      return {{round_pair(value.x, value.y), round_pair(value.z, value.w)}};
    }
  }

  __device__ float4 value() const {
    if constexpr (std::is_same_v<Stored, float>) {
      return bits;
    } else {
      const float2 low = widen_pair(bits.x);
      const float2 high = widen_pair(bits.y);
      return {low.x, low.y, high.x, high.y};
    }
  }

 private:
  __device__ static unsigned round_pair(float low, float high) {
    if constexpr (std::is_same_v<Stored, __half>) {
      return __builtin_bit_cast(unsigned, __half2_raw(__floats2half2_rn(low, high)));
    } else {
      return __builtin_bit_cast(unsigned, __nv_bfloat162_raw(__floats2bfloat162_rn(low, high)));
    }
  }

  __device__ static float2 widen_pair(unsigned pair) {
    if constexpr (std::is_same_v<Stored, __half>) {
      return __half22float2(__builtin_bit_cast(__half2_raw, pair));
    } else {
      return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xFFFF0000U)};
    }
  }
};

/// Calls `function` with the table as a pointer to its elements.
template <class Void, class Function>
__device__ auto with_stored(Precision precision, Void* table, Function function) {
  const auto call = [&]<class Stored>(Stored* /*type*/) {
    return function(static_cast<std::conditional_t<std::is_const_v<Void>, const Stored, Stored>*>(table));
  };
  if (precision == Precision::kFloat32) return call(static_cast<float*>(nullptr));
  if (precision == Precision::kFloat16) return call(static_cast<__half*>(nullptr));
  return call(static_cast<__nv_bfloat16*>(nullptr));
}

/// Rounds the quad, stores it at element `index` if `stores`, and returns it as rounded.
__device__ inline float4 store_rounded(Precision precision, void* table, std::int64_t index, float4 value,
                                       bool stores = true) {
  return with_stored(precision, table, [&]<class Stored>(Stored* typed) {
    const auto quad = StoredQuad<Stored>::round(value);
    if (stores) quad.store(typed + index);
    return quad.value();
  });
}

__device__ inline float4 load_stored(Precision precision, const void* table, std::int64_t index) {
  return with_stored(precision, table, [&]<class Stored>(const Stored* typed) {
    return StoredQuad<Stored>::load(typed + index).value();
  });
}

}  // namespace flashgat::cuda
