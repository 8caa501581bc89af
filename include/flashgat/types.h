// The vocabulary of the whole interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace flashgat {

enum class Device : std::uint8_t { kCpu, kCuda };

/// How numbers are stored. They are rounded to nearest, ties to even, and every sum is taken in float32.
enum class Precision : std::uint8_t { kFloat32, kBfloat16, kFloat16 };

/// How an edge is scored: as in PyG's GATConv or GATv2Conv.
enum class AttentionKind : std::uint8_t { kGat, kGatV2 };

/// What a model's outputs mean: the logits of one class among several, a logit for each of several labels, or numbers.
enum class LabelKind : std::uint8_t { kMulticlass, kMultilabel, kRegression };

/// How the features of an added loop are made from those of the node's other incoming edges. A node without any gets
/// zeros, or ones from kProduct.
enum class Fill : std::uint8_t { kMean, kSum, kMin, kMax, kProduct, kConstant };

/// A view of 32-bit or 64-bit indices, `stride` elements apart.
struct Indices {
  const void* data = nullptr;
  bool wide = false;
  int stride = 1;

  constexpr Indices() = default;
  constexpr Indices(const std::int32_t* first, int step = 1) : data(first), stride(step) {}
  constexpr Indices(const std::int64_t* first, int step = 1) : data(first), wide(true), stride(step) {}
};

/// Replaces cudaMalloc or the C heap. Blocks are aligned to 64 bytes, and `allocate` returns null if it fails. On a
/// GPU, `release` may be given a block that work queued on the context's stream still uses.
struct Allocator {
  std::function<void*(std::size_t bytes)> allocate;
  std::function<void(void* block)> release;
};

/// Replaces the CPU's thread pool. It must call `body(i)` for each i in [0, count), on any threads and in any order,
/// and return once all have returned.
using ParallelFor = std::function<void(int count, const std::function<void(int)>& body)>;

}  // namespace flashgat
