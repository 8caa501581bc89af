// Arguments of the operations on whole tables of rows, which touch no edge.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/precision.h"
#include "kernels/common/shape.h"

namespace flashgat {

enum class Activation : std::uint8_t { kNone, kElu, kRelu };

/// Rows of heads in any layout. Strides count elements.
template <class Void>
struct StridedRows {
  Void* data = nullptr;
  std::int64_t row_stride = 0;
  int head_stride = 0;
  Precision precision = Precision::kFloat32;
};

/// Converts between a caller's layout and the padded one. The destination's heads are filled up with zeros.
struct RowCopy {
  int num_rows = 0;
  HeadShape shape;
  StridedRows<const void> from;
  StridedRows<void> to;
};

enum class Normalisation : std::uint8_t {
  kNone,
  kUnitRow,  ///< x / sum |x|, unless the row is all zeros.
  kRow,      ///< (x - mean) / sqrt(variance + epsilon), as torch.nn.LayerNorm.
  kTable,    ///< (x - mean) / (deviation + epsilon) over all live rows, as PyG's LayerNorm in its graph mode.
};

/// A row becomes (x - mean) * factor.
struct RowScaling {
  float mean = 0;
  float factor = 1;
};

struct RowMoments {
  float mean = 0;
  float variance = 0;
};

/// output = activation(normalisation(input) * scale + shift). The output may be the input.
struct RowTransform {
  int num_rows = 0;
  HeadShape shape;
  const float* input = nullptr;
  float* output = nullptr;
  const float* scale = nullptr;  ///< Optional [width], but kRow and kTable need its padding of zeros.
  const float* shift = nullptr;  ///< Optional [width].
  Activation activation = Activation::kNone;
  Normalisation normalisation = Normalisation::kNone;
  float epsilon = 0;
  const int* live_rows = nullptr;  ///< For kTable.
  RowMoments* moments = nullptr;   ///< Scratch for kTable, [num_rows + 1].

  FLASHGAT_HOST_DEVICE static RowScaling unit_scaling(float magnitudes) {
    return {0, magnitudes > 0 ? 1 / magnitudes : 1};
  }
  FLASHGAT_HOST_DEVICE RowScaling scaling(RowMoments of) const {
    const bool by_row = normalisation == Normalisation::kRow;
    return {of.mean, 1 / (by_row ? sqrtf(of.variance + epsilon) : sqrtf(of.variance) + epsilon)};
  }
};

/// Pools the moments of rows of equal length.
struct PooledMoments {
  double means = 0;
  double squares = 0;

  FLASHGAT_HOST_DEVICE void add(RowMoments row) {
    means += row.mean;
    squares += row.variance + double{row.mean} * row.mean;
  }
  FLASHGAT_HOST_DEVICE RowMoments over(int num_rows) const {
    const double mean = means / num_rows;
    return {static_cast<float>(mean), static_cast<float>(fmax(squares / num_rows - mean * mean, 0.0))};
  }
};

/// sums[width] = the sum of the rows.
struct ColumnSums {
  int num_rows = 0;
  HeadShape shape;
  const float* rows = nullptr;
  float* sums = nullptr;
  bool adds = false;  ///< Whether to add to what `sums` holds.
};

}  // namespace flashgat
