// Every tuning number of the CPU kernels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace flashgat::cpu {

/// The longest task. Longer rows are shared between threads.
inline constexpr int kChunk = 4096;
/// Entries of a task that are weighted together, then summed together. Their weights stay in L1.
inline constexpr int kSpan = 64;

/// Roughly the multiply-adds in one block of parallel work: enough to be worth handing to another thread.
inline constexpr std::int64_t kBlockWork = std::int64_t{1} << 16;
inline constexpr int kMaxBlocks = 512;
/// What finishing a row costs, in entries.
inline constexpr int kRowCost = 4;

/// Tables larger than this are gathered from with prefetches, this many entries ahead.
inline constexpr std::int64_t kCachedTableBytes = std::int64_t{1} << 18;
inline constexpr int kPrefetchDistance = 16;
/// Further into a row, the hardware has seen the pattern.
inline constexpr int kMaxPrefetchBytes = 1024;

/// Entries that a counting sort collects before it places them.
inline constexpr int kSortBatch = 512;
/// The fewest entries that are worth another thread of it.
inline constexpr int kSortShare = 1 << 17;

/// Philox calls made together, so that they fill vectors even where rows are short.
inline constexpr int kDrawBatch = 256;

/// A dense product is cut into tiles of this many rows, or of this depth, whatever the number of threads.
inline constexpr int kProductTile = 256;
/// Most floats spent on the partial results of a sum over rows, or of a product that is cut by depth.
inline constexpr std::int64_t kMaxPartials = std::int64_t{1} << 21;

/// Buffers from this size up ask for huge pages, which spare a gather most of its TLB misses.
inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

}  // namespace flashgat::cpu
