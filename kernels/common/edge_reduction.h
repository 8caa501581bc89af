// Reductions of per-edge rows by target: the features of added loops, and sums of per-edge gradients.
#pragma once

#include <cmath>

#include "flashgat/types.h"
#include "kernels/common/csr.h"

namespace flashgat {

/// A reduction so far, with what its derivative needs.
struct Tally {
  float value = 0;  ///< For kProduct, that of the elements other than zero.
  float count = 0;  ///< Of all elements; for kMin and kMax, of those that tie; for kProduct, of the zeros.

  FLASHGAT_HOST_DEVICE static Tally empty(Fill fill) { return {fill == Fill::kProduct ? 1.0F : 0.0F, 0}; }
  FLASHGAT_HOST_DEVICE static Tally of(Fill fill, float element) {
    if (fill != Fill::kProduct) return {element, 1};
    return element == 0 ? Tally{1, 1} : Tally{element, 0};
  }

  FLASHGAT_HOST_DEVICE void merge(Fill fill, Tally other) {
    if (fill != Fill::kMin && fill != Fill::kMax) {
      *this = {fill == Fill::kProduct ? value * other.value : value + other.value, count + other.count};
    } else if (other.count != 0) {
      const bool beaten = fill == Fill::kMin ? other.value < value : other.value > value;
      if (count == 0 || beaten || std::isnan(other.value)) {  // NaN wins.
        *this = other;
      } else if (other.value == value) {
        count += other.count;
      }
    }
  }

  FLASHGAT_HOST_DEVICE float result(Fill fill) const {
    if (fill == Fill::kProduct) return count == 0 ? value : 0;
    return fill == Fill::kMean && count != 0 ? value / count : value;
  }

  /// Of the result, by one of the elements. Ties share it evenly.
  FLASHGAT_HOST_DEVICE float derivative(Fill fill, float element) const {
    if (fill == Fill::kSum) return 1;
    if (fill != Fill::kProduct) return fill == Fill::kMean || element == value ? 1 / count : 0;
    if (count == 0) return value / element;
    return count == 1 && element == 0 ? value : 0;
  }
};

/// results[i] = the reduction, over the edges into i, of rows[id] * factors[id].
struct EdgeReduction {
  Csr incoming;
  bool skips_loops = false;
  Fill fill = Fill::kSum;
  float constant = 0;  ///< The result of kConstant.
  int width = 0;
  const float* rows = nullptr;
  const float* factors = nullptr;  ///< Optional; laid out as the rows are.
  int row_stride = 0;
  float* results = nullptr;
  int result_stride = 0;
  Tally* tallies = nullptr;  ///< Optional [targets, width], for the backward pass.

  FLASHGAT_HOST_DEVICE bool counts(int source, int target) const {
    return fill != Fill::kConstant && !(skips_loops && source == target);
  }
  FLASHGAT_HOST_DEVICE Tally element(int id, int column) const {
    const float factor = factors != nullptr ? row_of(factors, id, row_stride)[column] : 1;
    return Tally::of(fill, factor * row_of(rows, id, row_stride)[column]);
  }
  FLASHGAT_HOST_DEVICE void finish(int target, int column, Tally tally) const {
    row_of(results, target, result_stride)[column] = fill == Fill::kConstant ? constant : tally.result(fill);
    if (tallies != nullptr) row_of(tallies, target, width)[column] = tally;
  }
};

/// The backward pass of a reduction without factors. It adds to the rows' gradients.
struct EdgeReductionGradients {
  EdgeReduction forward;
  const float* results = nullptr;  ///< Given, [targets, width].
  float* rows = nullptr;           ///< [ids, width]

  FLASHGAT_HOST_DEVICE void operator()(int target, int position, int column) const {
    if (!forward.counts(forward.incoming.columns[position], target)) return;
    const int id = id_at(forward.incoming.ids, position);
    const float element = row_of(forward.rows, id, forward.row_stride)[column];
    row_of(rows, id, forward.width)[column] +=
        row_of(results, target, forward.width)[column] *
        row_of(forward.tallies, target, forward.width)[column].derivative(forward.fill, element);
  }
};

}  // namespace flashgat
