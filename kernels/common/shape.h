#pragma once

#include "kernels/common/host_device.h"

namespace flashgat {

/// How a node's heads x channels values lie in memory. Each head is padded with zeros, so that a vector load is
/// aligned and never spans two heads.
struct HeadShape {
  int heads = 1;
  int channels = 1;

  /// Floats from one head to the next: 4, or a multiple of 8.
  FLASHGAT_HOST_DEVICE constexpr int stride() const { return channels <= 4 ? 4 : round_up(channels, 8); }
  /// Floats in a row.
  FLASHGAT_HOST_DEVICE constexpr int width() const { return heads * stride(); }
  /// Floats in a row of per-head scores: 1, 4, or a multiple of 8.
  FLASHGAT_HOST_DEVICE constexpr int score_stride() const { return heads == 1 ? 1 : HeadShape{1, heads}.stride(); }
  /// Where element `index` of an unpadded row lies in a padded one.
  constexpr int padded_column(int index) const { return index / channels * stride() + index % channels; }
  constexpr int unpadded_width() const { return heads * channels; }

  bool operator==(const HeadShape&) const = default;
};

}  // namespace flashgat
