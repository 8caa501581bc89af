#include "host/data/pickled_arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "flashgat/error.h"
#include "host/support/arrays.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

using Kind = PickleValue::Kind;

std::vector<std::int64_t> extents(const PickleValue& tuple, std::size_t rank) {
  std::vector<std::int64_t> shape;
  for (const PickleValue* extent : tuple.as(Kind::kSequence).items) shape.push_back(extent->as_integer());
  const auto in_range = [](std::int64_t extent) { return extent >= 0 && extent <= kMaxEntries; };
  if (shape.size() != rank || !std::ranges::all_of(shape, in_range)) throw Error("an array has an unexpected shape");
  return shape;
}

/// Its state is (version, shape, dtype, Fortran order, bytes).
class Array {
 public:
  Array(const PickleValue& array, std::size_t rank)
      : state_(array.object_state()), shape_(extents(state_.item(1), rank)) {}

  int extent(int dimension) const { return static_cast<int>(shape_[dimension]); }
  bool is_column_major() const { return state_.item(3).as_integer() != 0; }

  /// Doubles hold every index and feature exactly.
  std::vector<double> values() const {
    const PickleValue& dtype = state_.item(2);
    const std::string_view type = dtype.item(0).text;
    if (dtype.object_state().item(1).text == ">") throw Error("big-endian arrays are not supported");
    if (type == "f4") return values_from<float>();
    if (type == "f8") return values_from<double>();
    if (type == "i4") return values_from<std::int32_t>();
    if (type == "i8") return values_from<std::int64_t>();
    if (type == "u1" || type == "b1") return values_from<std::uint8_t>();
    throw Error(fmt::format("arrays of type {} are not supported", quote(type)));
  }

 private:
  template <class Stored>
  std::vector<double> values_from() const {
    const std::string_view bytes = state_.item(4).as(Kind::kText).text;
    if (!fills(shape_, sizeof(Stored), bytes.size())) throw Error("an array's shape does not match its bytes");
    return decode<double, Stored>(bytes);
  }

  const PickleValue& state_;
  std::vector<std::int64_t> shape_;
};

void add_value(Features& matrix, int column, double value) {
  if (!std::isfinite(static_cast<float>(value))) {
    throw Error(fmt::format("row {} holds {}, which is not a finite float32", matrix.num_nodes(), value));
  }
  matrix.add(column, static_cast<float>(value));
}

Features from_dense(const Array& array) {
  const std::vector<double> values = array.values();
  const std::size_t rows = array.extent(0);
  const int columns = array.extent(1);
  if (columns == 0) throw Error("an array has no columns");
  Features matrix{.pattern = {.num_columns = columns}};
  for (std::size_t row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      add_value(matrix, column, values[array.is_column_major() ? column * rows + row : row * columns + column]);
    }
    matrix.pattern.end_row();
  }
  return matrix;
}

Features from_csr(const PickleValue& object) {
  const std::vector<std::int64_t> shape = extents(object.attribute("_shape"), 2);
  const std::vector<double> offsets = Array(object.attribute("indptr"), 1).values();
  const std::vector<double> columns = Array(object.attribute("indices"), 1).values();
  const std::vector<double> values = Array(object.attribute("data"), 1).values();
  const auto below = [](std::int64_t end) {
    return [=](double index) { return index >= 0 && index < static_cast<double>(end); };
  };
  if (std::ssize(offsets) != shape[0] + 1 || columns.size() != values.size() || !std::ranges::is_sorted(offsets) ||
      !std::ranges::all_of(offsets, below(std::ssize(columns) + 1)) || !std::ranges::all_of(columns, below(shape[1]))) {
    throw Error("a sparse matrix's indices do not fit its shape");
  }
  Features matrix{.pattern = {.num_columns = static_cast<int>(shape[1])}};
  matrix.pattern.columns.reserve(values.size());
  matrix.values.reserve(values.size());
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    for (auto at = static_cast<std::size_t>(offsets[row]); at < static_cast<std::size_t>(offsets[row + 1]); ++at) {
      add_value(matrix, static_cast<int>(columns[at]), values[at]);
    }
    matrix.pattern.end_row();
  }
  return matrix;
}

}  // namespace

Features unpickle_matrix(const PickleValue& value) {
  if (value.kind == Kind::kObject && value.text == "csr_matrix") return from_csr(value);
  if (value.kind == Kind::kObject && value.text == "_reconstruct") return from_dense(Array(value, 2));
  throw Error("it holds neither an array nor a sparse matrix");
}

}  // namespace flashgat
