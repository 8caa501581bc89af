// NumPy's .npy format.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flashgat {

/// Row-major, whichever way it was stored.
template <class Value>
struct NpyArray {
  std::vector<std::int64_t> shape;
  std::vector<Value> values;
};

/// Reads booleans, integers and floats of either byte order, in at most two dimensions, as float or double. Throws
/// Error for anything else.
template <class Value>
NpyArray<Value> parse_npy(std::string_view bytes);

/// A matrix of float or double.
template <class Value>
std::string serialize_npy(std::span<const Value> values, std::int64_t num_rows, std::int64_t num_columns);

}  // namespace flashgat
