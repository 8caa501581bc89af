#pragma once

#include <array>

#include "flashgat/attention.h"
#include "host/api/session.h"

namespace flashgat {

/// How the kernels want a table.
struct TableLayout {
  int num_rows = 0;
  HeadShape shape;
  int head_stride = 0;
  bool any_stride = false;  ///< Whether they also take rows that are unaligned or spaced apart.
  Precision precision = Precision::kFloat32;

  static TableLayout padded(int num_rows, HeadShape shape) { return {num_rows, shape, shape.stride()}; }
  static TableLayout scores(int num_rows, HeadShape shape) {
    return {num_rows, {1, shape.heads}, shape.score_stride()};
  }
  static TableLayout dense(int num_rows, int width) { return {num_rows, {1, width}, width}; }
  static TableLayout strided(int num_rows, int width) { return {num_rows, {1, width}, width, true}; }

  int width() const { return shape.heads * head_stride; }
};

template <class Float>
struct StagedTable {
  Float* data = nullptr;
  int stride = 0;
};

/// Gives the kernels a caller's rows: as they are where their layout suits, and otherwise through scratch tables.
class Staging {
 public:
  explicit Staging(const Pass& pass) : pass_(pass) {}

  /// Absent rows give a null table. `name` is for messages.
  StagedTable<const float> input(const char* name, ConstRows rows, const TableLayout& layout);
  StagedTable<float> output(const char* name, Rows rows, const TableLayout& layout);
  /// These throw Error for absent rows, unless there are none to hold.
  StagedTable<const float> required_input(const char* name, ConstRows rows, const TableLayout& layout);
  StagedTable<float> required_output(const char* name, Rows rows, const TableLayout& layout);

  /// Copies at once, into a table or out of it.
  void copy_in(const char* name, ConstRows rows, const TableLayout& layout, float* table) const;
  void copy_out(const char* name, StagedTable<const float> table, const TableLayout& layout, Rows rows) const;
  /// Copies the outputs so far to the caller.
  void deliver();

  /// The table for the attention weights, which training keeps, as the backward pass may need them.
  float* weights(Rows rows, const PlannedGraph& graph, HeadShape shape, bool training, bool is_backward);
  /// The draws of a call. Its clock is kept, so that the backward pass draws the same.
  Dropout dropout(const AttentionDropout& dropout, bool is_backward) const;

 private:
  template <class Void>
  StridedRows<Void> checked(const char* name, BasicRows<Void> rows, const TableLayout& layout) const;
  void deliver_later(const char* name, const float* table, const TableLayout& layout, Rows rows);

  const Pass& pass_;
  std::array<RowCopy, 16> pending_;
  int num_pending_ = 0;
};

/// Throws Error if the call has something that belongs to each edge, and the graph cannot tell its edges apart.
void require_edge_ids(const Graph& graph, int edge_width, Rows weights, const AttentionDropout& dropout);
/// Throws Error unless the call and the graph are fit for a backward pass.
void require_differentiable(const Graph& graph, bool training);

}  // namespace flashgat
