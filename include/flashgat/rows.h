#pragma once

#include <cstdint>
#include <type_traits>

#include "flashgat/types.h"

namespace flashgat {

/// A view of a row-major matrix on a context's device, without padding between heads. Null stands for an absent one.
template <class Void>
struct BasicRows {
  using Float = std::conditional_t<std::is_const_v<Void>, const float, float>;

  Void* data = nullptr;
  std::int64_t stride = 0;  ///< Elements from one row to the next; 0 where rows are adjacent.
  Precision precision = Precision::kFloat32;

  constexpr BasicRows() = default;
  constexpr BasicRows(Float* first, std::int64_t row_stride = 0) : data(first), stride(row_stride) {}
  constexpr BasicRows(Void* first, Precision type, std::int64_t row_stride = 0)
      : data(first), stride(row_stride), precision(type) {}
};

using Rows = BasicRows<void>;
using ConstRows = BasicRows<const void>;

}  // namespace flashgat
