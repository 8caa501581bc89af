#pragma once

#include <cstdint>
#include <limits>

#include "kernels/common/host_device.h"

namespace flashgat {

/// Positions are 32-bit. The margin lets loops step past the last entry without overflow.
inline constexpr std::int64_t kMaxEntries = std::numeric_limits<int>::max() - 65535;

/// The unit of scheduling: a whole row, or one chunk of a long row.
struct alignas(16) Task {
  int row = -1;
  int begin = 0;
  int end = 0;
  int slot = -1;  ///< Where a chunk leaves its partial result; -1 for a whole row.
};

/// A view of a scheduled sparse matrix, in the memory of the back end that made it. A graph is one with a row per
/// target and a column per source; its transpose has a row per source.
struct Csr {
  int num_rows = 0;
  int num_columns = 0;
  int num_entries = 0;
  const int* offsets = nullptr;  ///< [num_rows + 1]
  const int* columns = nullptr;  ///< [num_entries]
  const int* ids = nullptr;  ///< Optional [num_entries]. Ids survive transposing and pruning; dropout draws on them.

  const Task* tasks = nullptr;  ///< Every live row is covered, empty ones too. Spare tasks have no row.
  int num_tasks = 0;
  int num_slots = 0;
  int chunk = 0;  ///< The most entries in a task.
};

/// The edges of one layer.
struct Block {
  Csr incoming;
  Csr outgoing;  ///< Empty for inference.

  int num_sources() const { return incoming.num_columns; }
  int num_targets() const { return incoming.num_rows; }
};

/// The tasks of one row.
class RowCut {
 public:
  FLASHGAT_HOST_DEVICE RowCut(const int* offsets, int row, int chunk)
      : row_(row), begin_(offsets[row]), end_(offsets[row + 1]), chunk_(chunk) {}

  FLASHGAT_HOST_DEVICE int last_length() const { return end_ - begin_ - (num_tasks() - 1) * chunk_; }
  FLASHGAT_HOST_DEVICE int num_tasks() const { return is_split() ? ceil_div(end_ - begin_, chunk_) : 1; }
  FLASHGAT_HOST_DEVICE int num_slots() const { return is_split() ? num_tasks() : 0; }

  FLASHGAT_HOST_DEVICE Task task(int index, int first_slot) const {
    const int begin = begin_ + index * chunk_;
    return {row_, begin, end_ - begin > chunk_ ? begin + chunk_ : end_, is_split() ? first_slot + index : -1};
  }
  FLASHGAT_HOST_DEVICE int index_of(const Task& task) const { return (task.begin - begin_) / chunk_; }

 private:
  FLASHGAT_HOST_DEVICE bool is_split() const { return end_ - begin_ > chunk_; }

  int row_, begin_, end_, chunk_;
};

/// A position in the tree that merges a split row's partial results. Whoever finishes last among a node's children
/// merges them, in slot order, into the first child's slot. The tree's shape depends on the number of chunks alone,
/// so the result does not depend on who that is.
class MergeNode {
 public:
  static constexpr int kFanIn = 8;

  MergeNode() = default;
  /// The leaf that `task` computes.
  FLASHGAT_HOST_DEVICE MergeNode(const Csr& csr, const Task& task) {
    const RowCut cut(csr.offsets, task.row, csr.chunk);
    first_ = cut.index_of(task);
    first_slot_ = task.slot - first_;
    num_chunks_ = cut.num_tasks();
  }

  /// Moves to the nearest ancestor that has more than one child. Must not be called on the root.
  FLASHGAT_HOST_DEVICE void climb() {
    do {
      span_ *= kFanIn;
      first_ &= ~(span_ - 1);
    } while (num_children() == 1);
  }

  FLASHGAT_HOST_DEVICE bool is_root() const { return span_ >= num_chunks_; }
  FLASHGAT_HOST_DEVICE int slot() const { return first_slot_ + first_; }
  FLASHGAT_HOST_DEVICE int child_slot(int child) const { return slot() + child * (span_ / kFanIn); }
  FLASHGAT_HOST_DEVICE int num_children() const {
    return num_chunks_ - first_ >= span_ ? kFanIn : ceil_div(num_chunks_ - first_, span_ / kFanIn);
  }
  /// Index of the node's arrival counter. No two nodes have the same second child.
  FLASHGAT_HOST_DEVICE int counter() const { return child_slot(1); }

 private:
  int first_slot_ = 0;
  int num_chunks_ = 1;
  int first_ = 0;  // The node covers chunks [first_, first_ + span_).
  int span_ = 1;
};

}  // namespace flashgat
