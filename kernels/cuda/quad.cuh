// Four floats: what one lane loads, stores and computes on.
#pragma once

#include <cuda_runtime.h>

#include "kernels/common/row_operations.h"

namespace flashgat::cuda {

__device__ inline float4 splat(float value) { return {value, value, value, value}; }

/// Only for memory that the running kernel does not write.
__device__ inline float4 load_constant(const float* address) { return __ldg(reinterpret_cast<const float4*>(address)); }
__device__ inline float4 load(const float* address) { return *reinterpret_cast<const float4*>(address); }
__device__ inline void store(float* address, float4 value) { *reinterpret_cast<float4*>(address) = value; }

__device__ inline float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
__device__ inline float4 operator*(float4 a, float4 b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }
__device__ inline float4 operator*(float factor, float4 a) { return splat(factor) * a; }

/// sum += factor * a
__device__ inline void add_scaled(float4& sum, float factor, float4 a) {
  sum = {fmaf(factor, a.x, sum.x), fmaf(factor, a.y, sum.y), fmaf(factor, a.z, sum.z), fmaf(factor, a.w, sum.w)};
}

__device__ inline float dot(float4 a, float4 b) { return fmaf(a.x, b.x, fmaf(a.y, b.y, fmaf(a.z, b.z, a.w * b.w))); }

template <class Function>
__device__ float4 map(float4 a, Function function) {
  return {function(a.x), function(a.y), function(a.z), function(a.w)};
}

template <class Function>
__device__ float4 map(float4 a, float4 b, Function function) {
  return {function(a.x, b.x), function(a.y, b.y), function(a.z, b.z), function(a.w, b.w)};
}

__device__ inline float4 activate(Activation activation, float4 a) {
  if (activation == Activation::kElu) return map(a, [](float x) { return x > 0 ? x : expm1f(x); });
  return activation == Activation::kRelu ? map(a, [](float x) { return x < 0 ? 0 : x; }) : a;
}

}  // namespace flashgat::cuda
