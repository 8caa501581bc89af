#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "kernels/cpu/blocks.h"

namespace flashgat::cpu {
namespace {

/// A stable counting sort. `for_each_entry(visit)` calls `visit(row, column, id)` on every entry, in the same order
/// each time. Every thread reads all entries and places those of its own rows, so it needs no atomics and no
/// counts of its own, and the scattered writes are what takes the time.
template <class ForEachEntry>
CsrBuffers bucket(CpuBackend& backend, int num_rows, int num_columns, std::int64_t work, bool with_ids,
                  const ForEachEntry& for_each_entry) {
  const int shares = static_cast<int>(std::clamp<std::int64_t>(work / kBlockWork, 1, backend.threads().count()));
  const auto for_own_entries = [&](const auto& visit) {
    backend.threads().parallel_for(shares, [&](int share) {
      const auto first = static_cast<unsigned>(std::int64_t{num_rows} * share / shares);
      const auto count = static_cast<unsigned>(std::int64_t{num_rows} * (share + 1) / shares) - first;
      // Whose row comes next cannot be predicted, so entries are sifted into a batch without a branch.
      std::array<std::array<int, 3>, kSortBatch> batch;
      int size = 0;
      const auto flush = [&] {
        for (const auto& [row, column, id] : std::span(batch).first(std::exchange(size, 0))) visit(row, column, id);
      };
      for_each_entry([&](int row, int column, int id) {
        batch[size] = {row, column, id};
        size += static_cast<unsigned>(row) - first < count ? 1 : 0;
        if (size == kSortBatch) flush();
      });
      flush();
    });
  };

  CsrBuffers matrix{.num_rows = num_rows, .num_columns = num_columns};
  matrix.offsets = backend.zeros<int>(num_rows + std::size_t{1});
  int* cursors = matrix.offsets.data() + 1;  // A row's cursor ends at the start of the next row.
  for_own_entries([&](int row, int /*column*/, int /*id*/) { ++cursors[row]; });
  const int num_entries = std::reduce(cursors, cursors + num_rows);
  for (int row = 0, start = 0; row < num_rows; ++row) start += std::exchange(cursors[row], start);

  matrix.columns = backend.zeros<int>(num_entries);
  matrix.ids = backend.zeros<int>(with_ids ? num_entries : 0);
  for_own_entries([cursors, columns = matrix.columns.data(), ids = matrix.ids.data()](int row, int column, int id) {
    const int position = cursors[row]++;
    columns[position] = column;
    if (ids != nullptr) ids[position] = id;
  });
  return matrix;
}

CsrBuffers transposed(CpuBackend& backend, const Csr& matrix, bool with_ids) {
  return bucket(backend, matrix.num_columns, matrix.num_rows, matrix.num_entries, with_ids, [&](const auto& visit) {
    const Csr rows = matrix;
    for (int row = 0; row < rows.num_rows; ++row) {
      for (int at = rows.offsets[row], end = rows.offsets[row + 1]; at < end; ++at)
        visit(rows.columns[at], row, id_at(rows.ids, at));
    }
  });
}

/// The rows must be sorted.
void drop_repeats(CpuBackend& backend, CsrBuffers& matrix) {
  int* offsets = matrix.offsets.data();
  int* columns = matrix.columns.data();
  int kept = 0;
  for (int row = 0, begin = 0; row < matrix.num_rows; ++row) {
    const int end = offsets[row + 1];
    for (int at = begin; at < end; ++at) {
      if (at == begin || columns[at] != columns[kept - 1]) columns[kept++] = columns[at];
    }
    begin = end;
    offsets[row + 1] = kept;
  }
  if (static_cast<std::size_t>(kept) == matrix.columns.size()) return;
  Buffer<int> shorter = backend.zeros<int>(kept);
  std::copy_n(columns, kept, shorter.data());
  matrix.columns = std::move(shorter);
}

}  // namespace

std::int64_t CpuBackend::find_bad_edge(const EdgeList& edges) {
  std::int64_t edge = 0;
  while (edge < edges.num_edges && edges.in_range(edge)) ++edge;
  return edge;
}

CsrBuffers CpuBackend::sort_edges(const EdgeList& edges) {
  // Grouping by source first and then transposing leaves each target's sources in order.
  const std::int64_t count = edges.num_candidates();
  const CsrBuffers by_source =
      bucket(*this, edges.num_sources, edges.num_targets, count, false, [&](const auto& visit) {
        const EdgeList list = edges;
        for (std::int64_t index = 0; index < count; ++index) {
          const Edge edge = list.candidate(index);
          if (edge.exists()) visit(edge.source, edge.target, 0);
        }
      });
  CsrBuffers matrix = transposed(*this, by_source.view(), false);
  if (edges.rules.merge_duplicates) drop_repeats(*this, matrix);
  return matrix;
}

CsrBuffers CpuBackend::transpose(const Csr& matrix) {
  CsrBuffers result = transposed(*this, matrix, true);
  schedule(result);
  return result;
}

void CpuBackend::schedule(CsrBuffers& matrix) {
  const auto cut = [&](int row) { return RowCut(matrix.offsets.data(), row, kChunk); };
  std::size_t num_tasks = 0;
  for (int row = 0; row < matrix.num_rows; ++row) num_tasks += cut(row).num_tasks();

  matrix.chunk = kChunk;
  matrix.tasks = zeros<Task>(num_tasks);
  matrix.num_slots = 0;
  Task* task = matrix.tasks.data();
  for (int row = 0; row < matrix.num_rows; ++row) {
    const RowCut tasks = cut(row);
    for (int index = 0; index < tasks.num_tasks(); ++index) *task++ = tasks.task(index, matrix.num_slots);
    matrix.num_slots += tasks.num_slots();
  }
}

}  // namespace flashgat::cpu
