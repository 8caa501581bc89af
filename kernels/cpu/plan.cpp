#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <tuple>
#include <utility>

#include "kernels/cpu/blocks.h"

namespace flashgat::cpu {
namespace {

/// A stable counting sort. `for_each_entry(visit)` calls `visit(row, column, id)` on every entry, in the same order
/// each time; a negative row is skipped. Every thread reads all entries and places those of its own rows, so it needs
/// no atomics and no counts of its own, and the scattered writes are what takes the time.
template <class ForEachEntry>
void bucket(CpuBackend& backend, int num_rows, std::int64_t work, CsrArrays matrix,
            const ForEachEntry& for_each_entry) {
  const int shares = static_cast<int>(std::clamp<std::int64_t>(work / kSortShare, 1, backend.threads().count()));
  const auto for_own_entries = [&](const auto& visit) {
    if (shares == 1) {
      return for_each_entry([visit](int row, int column, int id) {
        if (row >= 0) visit(row, column, id);
      });
    }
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

  std::fill_n(matrix.offsets, num_rows + std::size_t{1}, 0);
  int* cursors = matrix.offsets + 1;  // A row's cursor ends at the start of the next row.
  for_own_entries([cursors](int row, int /*column*/, int /*id*/) { ++cursors[row]; });
  for (int row = 0, start = 0; row < num_rows; ++row) start += std::exchange(cursors[row], start);
  for_own_entries([cursors, matrix](int row, int column, int id) {
    const int position = cursors[row]++;
    matrix.columns[position] = column;
    if (matrix.ids != nullptr) matrix.ids[position] = id;
  });
}

/// Calls `function` with a copy of the list. For the usual kinds its layout is set from constants, so that the compiler
/// drops the tests of it from each edge.
template <class Function>
[[gnu::flatten]] auto with_known_layout(const EdgeList& edges, const Function& function) {
  const auto plain = [&](bool wide) {
    EdgeList list = edges;
    list.sources.wide = list.targets.wide = wide;
    list.sources.stride = list.targets.stride = 1;
    list.compressed = list.rules.undirected = false;
    return function(list);
  };
  const auto& [sources, targets] = std::tie(edges.sources, edges.targets);
  if (edges.compressed || edges.rules.undirected || sources.stride != 1 || targets.stride != 1 ||
      sources.wide != targets.wide)
    return function(edges);
  return sources.wide ? plain(true) : plain(false);
}

template <bool kBySource>
void bucket_candidates(CpuBackend& backend, const EdgeList& edges, CsrArrays matrix) {
  const auto count = static_cast<int>(edges.num_candidates());
  bucket(backend, kBySource ? edges.num_sources : edges.num_targets, count, matrix, [&](const auto& visit) {
    with_known_layout(edges, [&visit, count](const EdgeList list) {
      Edge edge;
      for (int index = 0; index < count; ++index) {
        edge = list.candidate(index, edge.target);
        visit(kBySource ? edge.source : edge.target, kBySource ? edge.target : edge.source, index);
      }
    });
  });
}

/// The rows must be sorted.
void drop_repeats(CsrArrays matrix, int num_rows) {
  int kept = 0;
  for (int row = 0, begin = 0; row < num_rows; ++row) {
    const int end = matrix.offsets[row + 1];
    for (int at = begin; at < end; ++at) {
      if (at != begin && matrix.columns[at] == matrix.columns[kept - 1]) continue;
      if (matrix.ids != nullptr) matrix.ids[kept] = matrix.ids[at];
      matrix.columns[kept++] = matrix.columns[at];
    }
    begin = end;
    matrix.offsets[row + 1] = kept;
  }
}

/// Negative if all pass.
std::int64_t first_failed_check(CpuBackend& backend, const EdgeList& edges) {
  const auto first_in = [&](std::int64_t begin, std::int64_t end) -> std::int64_t {
    return with_known_layout(edges, [=](const EdgeList list) -> std::int64_t {
      for (std::int64_t check = begin; check < end; ++check) {
        if (!list.passes(check)) return check;
      }
      return -1;
    });
  };
  std::atomic<bool> failed = false;
  for_blocks(backend, edges.num_checks(), 2, [&](std::int64_t begin, std::int64_t end) {
    if (first_in(begin, end) >= 0) failed = true;
  });
  return failed ? first_in(0, edges.num_checks()) : -1;
}

}  // namespace

void CpuBackend::sort_edges(const EdgeSort& sort) {
  const EdgeList edges = sort.edges.live();
  const CsrArrays matrix = sort.matrix;
  sort.report(first_failed_check(*this, edges));
  if (edges.rules.sorted) {
    // Grouping by source first and then transposing leaves each target's sources in order.
    const auto count = static_cast<int>(edges.num_candidates());
    const Buffer<int> offsets = allocate<int>(edges.num_sources + std::size_t{1});
    const Buffer<int> columns = allocate<int>(count);
    const Buffer<int> ids = allocate<int>(matrix.ids != nullptr ? count : 0);
    bucket_candidates<true>(*this, edges, {offsets.data(), columns.data(), ids.data()});
    transpose_entries(
        {{edges.num_sources, edges.num_targets, count, offsets.data(), columns.data(), ids.data()}, matrix});
  } else {
    bucket_candidates<false>(*this, edges, matrix);
  }
  if (edges.rules.merge_duplicates) drop_repeats(matrix, edges.num_targets);
  std::fill(matrix.offsets + edges.num_targets + 1, matrix.offsets + sort.edges.num_targets + 1,
            matrix.offsets[edges.num_targets]);
}

void CpuBackend::transpose_entries(const Transposition& transposition) {
  const Csr& matrix = transposition.matrix;
  bucket(*this, matrix.num_columns, matrix.num_entries, transposition.transposed, [&](const auto& visit) {
    const Csr rows = matrix;
    for (int row = 0; row < rows.num_rows; ++row) {
      for (int at = rows.offsets[row], end = rows.offsets[row + 1]; at < end; ++at)
        visit(rows.columns[at], row, id_at(rows.ids, at));
    }
  });
}

void CpuBackend::cut_rows(const Scheduling& scheduling) {
  const int num_rows = scheduling.live_rows != nullptr ? *scheduling.live_rows : scheduling.matrix.num_rows;
  ScheduleCounts counts;
  for (int row = 0; row < num_rows; ++row) {
    const RowCut cut(scheduling.matrix.offsets, row, kChunk);
    for (int index = 0; index < cut.num_tasks(); ++index)
      scheduling.tasks[counts.num_tasks++] = cut.task(index, counts.num_slots);
    counts.num_slots += cut.num_slots();
  }
  *scheduling.counts = counts;
}

}  // namespace flashgat::cpu
