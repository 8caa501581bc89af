// How work is cut into blocks for threads. Cuts depend on the work alone, never on the number of threads.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include "kernels/cpu/backend.h"
#include "kernels/cpu/tuning.h"

namespace flashgat::cpu {

/// `count` items, in blocks of about equal size.
class Blocks {
 public:
  Blocks(std::int64_t count, std::int64_t work_per_item, std::int64_t most = kMaxBlocks)
      : count_(count),
        size_(
            static_cast<int>(std::clamp<std::int64_t>(std::min(count, count * work_per_item / kBlockWork), 1, most))) {}

  int size() const { return size_; }
  std::int64_t begin(int block) const { return count_ * block / size_; }

 private:
  std::int64_t count_;
  int size_;
};

/// Scratch memory for one block: on the stack, unless rows are very wide.
class Scratch {
 public:
  template <class T>
  T* take(std::size_t count) {
    return static_cast<T*>(arena_.allocate(count * sizeof(T), 64));
  }
  template <class T>
  T* zeros(std::size_t count) {
    T* values = take<T>(count);
    std::fill_n(values, count, T{});
    return values;
  }

 private:
  std::array<std::byte, 32768> stack_;
  std::pmr::monotonic_buffer_resource arena_{stack_.data(), stack_.size()};
};

/// Calls `body(begin, end)` on blocks of [0, count).
template <class Index, class Body>
void for_blocks(CpuBackend& backend, Index count, std::int64_t work_per_item, const Body& body) {
  const Blocks blocks(count, work_per_item);
  backend.threads().parallel_for(blocks.size(), [&](int block) {
    body(static_cast<Index>(blocks.begin(block)), static_cast<Index>(blocks.begin(block + 1)));
  });
}

/// Calls `body(begin, end, sums)` on blocks of rows, each with `num_sums` zeros of its own to add to. Returns the
/// totals, which last until the next operation.
template <class Body>
const float* sum_rows(CpuBackend& backend, int num_rows, std::int64_t work_per_row, int num_sums, const Body& body) {
  const int stride = round_up(num_sums, 16);
  const Blocks blocks(num_rows, work_per_row,
                      std::clamp<std::int64_t>(kMaxPartials / std::max(stride, 1), 1, kMaxBlocks));
  float* partials = backend.merge_space(static_cast<std::size_t>(blocks.size()) * stride, 0).partials;
  backend.threads().parallel_for(blocks.size(), [&](int block) {
    float* sums = row_of(partials, block, stride);
    std::fill_n(sums, stride, 0.0F);
    body(static_cast<int>(blocks.begin(block)), static_cast<int>(blocks.begin(block + 1)), sums);
  });
  for (int block = 1; block < blocks.size(); ++block) {
    const float* sums = row_of(partials, block, stride);
    for (int i = 0; i < stride; ++i) partials[i] += sums[i];
  }
  return partials;
}

}  // namespace flashgat::cpu
