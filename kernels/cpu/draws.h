#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/cpu/blocks.h"

namespace flashgat::cpu {

/// Writes the keep bits of positions [begin, end) to `kept`, `calls_per_id` bytes for each.
void draw_bytes(const Dropout& dropout, const int* ids, int begin, int end, int calls_per_id, std::uint8_t* kept);

/// Keep bits as floats: kKeepFactors[bits][i] is bit i.
alignas(64) inline constexpr auto kKeepFactors = [] {
  std::array<std::array<float, Dropout::kDrawsPerCall>, 256> table{};
  for (unsigned bits = 0; bits < table.size(); ++bits) {
    for (unsigned i = 0; i < Dropout::kDrawsPerCall; ++i) table[bits][i] = static_cast<float>(bits >> i & 1U);
  }
  return table;
}();

/// The factors, 0 or 1, from element `index` of a run of keep bits to the end of its byte.
inline const float* keep_factors(const std::uint8_t* kept, int index) {
  return kKeepFactors[kept[index >> 3]].data() + (index & 7);
}

/// Keep bits for positions that are mostly asked for in ascending order, drawn a batch ahead.
class DrawWindow {
 public:
  /// Requests are for at most `longest` positions, all before `end`.
  DrawWindow(const Dropout& dropout, const int* ids, int calls_per_id, int longest, int end, Scratch& scratch)
      : dropout_(dropout),
        ids_(ids),
        calls_per_id_(calls_per_id),
        capacity_(std::max(longest, kDrawBatch / calls_per_id)),
        limit_(end),
        kept_(dropout.enabled() ? scratch.take<std::uint8_t>(static_cast<std::size_t>(capacity_) * calls_per_id)
                                : nullptr) {}

  /// For the rows of a table of `width` floats.
  DrawWindow(const RowDropout& dropout, int width, int end, Scratch& scratch)
      : DrawWindow(dropout.draws, dropout.node_ids, dropout.masks * calls_for(width), 1, end, scratch) {}

  /// The bytes of positions [begin, end), or null without dropout.
  const std::uint8_t* at(int begin, int end) {
    if (kept_ == nullptr) return nullptr;
    if (begin < begin_ || end > end_) {
      begin_ = begin;
      end_ = begin + std::min(capacity_, limit_ - begin);
      draw_bytes(dropout_, ids_, begin_, end_, calls_per_id_, kept_);
    }
    return row_of(kept_, begin - begin_, calls_per_id_);
  }
  const std::uint8_t* at(int position) { return at(position, position + 1); }

 private:
  Dropout dropout_;
  const int* ids_;
  int calls_per_id_;
  int capacity_;
  int limit_;
  std::uint8_t* kept_;
  int begin_ = 0;
  int end_ = 0;
};

}  // namespace flashgat::cpu
