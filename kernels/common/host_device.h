#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define FLASHGAT_HOST_DEVICE __host__ __device__
#else
#define FLASHGAT_HOST_DEVICE
#endif

namespace flashgat {

template <class T>
FLASHGAT_HOST_DEVICE constexpr T ceil_div(T value, T divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <class T>
FLASHGAT_HOST_DEVICE constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// Row `row` of a table whose rows are `stride` elements apart. The product is taken in 64 bits.
template <class T>
FLASHGAT_HOST_DEVICE constexpr T* row_of(T* table, int row, int stride) {
  return table + static_cast<std::int64_t>(row) * stride;
}

/// Id arrays are optional everywhere: without one, a thing's id is its position.
FLASHGAT_HOST_DEVICE constexpr int id_at(const int* ids, int position) {
  return ids != nullptr ? ids[position] : position;
}

/// The first index in [0, count) where `reached` holds, or `count`. It must hold from there on.
template <class Predicate>
FLASHGAT_HOST_DEVICE int first_where(int count, Predicate reached) {
  int low = 0;
  for (int high = count; low < high;) {
    const int middle = low + (high - low) / 2;
    if (reached(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace flashgat
