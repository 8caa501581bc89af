// Planning on the device. Everything that needs ordering is packed into 64-bit keys, because each further kind of
// CUB sort costs many seconds of compilation.
#include <algorithm>
#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "kernels/cuda/launch.cuh"

namespace flashgat::cuda {
namespace {

using Key = unsigned long long;

/// A key's major part lies above its `minor_bits` low bits.
struct KeyFormat {
  int minor_bits = 32;

  __device__ Key pack(int major, int minor) const { return Key(major) << minor_bits | Key(minor); }
  FLASHGAT_HOST_DEVICE int major(Key key) const { return static_cast<int>(key >> minor_bits); }
  FLASHGAT_HOST_DEVICE int minor(Key key) const { return static_cast<int>(key & ((Key{1} << minor_bits) - 1)); }
};

int bits_for(int largest) { return std::max(1, static_cast<int>(std::bit_width(static_cast<unsigned>(largest)))); }

/// The first index in [0, count) where `reached` holds, or `count`.
template <class Predicate>
__device__ int first_where(int count, Predicate reached) {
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

__global__ void find_bad_edge_kernel(EdgeList edges, int* first_bad) {
  const std::int64_t edge = thread_index();
  if (edge < edges.num_edges && !edges.in_range(edge)) atomicMin(first_bad, static_cast<int>(edge));
}

/// Dropped candidates go to a row past the last.
__global__ void edge_keys_kernel(EdgeList edges, KeyFormat format, Key* keys) {
  const std::int64_t index = thread_index();
  if (index >= edges.num_candidates()) return;
  const Edge edge = edges.candidate(index);
  keys[index] = edge.exists() ? format.pack(edge.target, edge.source) : format.pack(edges.num_targets, 0);
}

__global__ void offsets_kernel(const Key* keys, int count, KeyFormat format, int num_rows, int* offsets) {
  const std::int64_t row = thread_index();
  if (row <= num_rows) offsets[row] = first_where(count, [&](int at) { return format.major(keys[at]) >= row; });
}

__global__ void columns_kernel(const Key* keys, int count, KeyFormat format, int* columns) {
  const std::int64_t at = thread_index();
  if (at < count) columns[at] = format.minor(keys[at]);
}

__global__ void column_keys_kernel(Csr matrix, Key* keys) {
  const std::int64_t at = thread_index();
  if (at < matrix.num_entries) keys[at] = KeyFormat{}.pack(matrix.columns[at], static_cast<int>(at));
}

__global__ void transposed_entries_kernel(Csr matrix, const Key* keys, int* columns, int* ids) {
  const std::int64_t at = thread_index();
  if (at >= matrix.num_entries) return;
  const int position = KeyFormat{}.minor(keys[at]);
  columns[at] = first_where(matrix.num_rows, [&](int row) { return matrix.offsets[row + 1] > position; });
  ids[at] = id_at(matrix.ids, position);
}

/// Packs (slots, tasks), so that one scan sums both.
__global__ void count_tasks_kernel(Csr matrix, Key* counts) {
  const std::int64_t row = thread_index();
  if (row >= matrix.num_rows) return;
  const RowCut cut(matrix.offsets, static_cast<int>(row), matrix.chunk);
  counts[row] = KeyFormat{}.pack(cut.num_slots(), cut.num_tasks());
}

__global__ void cut_rows_kernel(Csr matrix, const Key* starts, int num_tasks, Task* tasks, Key* length_keys) {
  if (thread_index() >= num_tasks) return;
  const KeyFormat format;
  const int index = static_cast<int>(thread_index());
  const int row = first_where(matrix.num_rows, [&](int at) { return format.minor(starts[at + 1]) > index; });
  const RowCut cut(matrix.offsets, row, matrix.chunk);
  const Task task = cut.task(index - format.minor(starts[row]), format.major(starts[row]));
  tasks[index] = task;
  length_keys[index] = format.pack(matrix.chunk - (task.end - task.begin), index);
}

__global__ void order_tasks_kernel(const Task* tasks, const Key* length_keys, int num_tasks, Task* ordered) {
  const std::int64_t at = thread_index();
  if (at < num_tasks) ordered[at] = tasks[KeyFormat{}.minor(length_keys[at])];
}

/// Runs a CUB algorithm to its end. The first call asks for the size of its temporary storage.
template <class Algorithm>
void run_cub(CudaBackend& backend, Algorithm algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes), "size a planning step");
  const Buffer<char> storage = backend.zeros<char>(std::max<std::size_t>(bytes, 1));
  check(algorithm(storage.data(), bytes), "run a planning step");
  backend.synchronize();
}

/// A stable sort on bits [first_bit, end_bit).
void sort_keys(CudaBackend& backend, Buffer<Key>& keys, int first_bit, int end_bit) {
  if (keys.size() == 0) return;
  Buffer<Key> spare = backend.zeros<Key>(keys.size());
  cub::DoubleBuffer<Key> both(keys.data(), spare.data());
  run_cub(backend, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(storage, bytes, both, static_cast<int>(keys.size()), first_bit, end_bit,
                                          backend.stream());
  });
  if (both.Current() == spare.data()) std::swap(keys, spare);
}

/// Moves one of each run of equal keys to the front, and returns how many that is.
int drop_repeats(CudaBackend& backend, Buffer<Key>& keys) {
  if (keys.size() == 0) return 0;
  Buffer<Key> unique = backend.zeros<Key>(keys.size());
  const Buffer<int> count = backend.zeros<int>(1);
  run_cub(backend, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceSelect::Unique(storage, bytes, keys.data(), unique.data(), count.data(),
                                     static_cast<std::int64_t>(keys.size()), backend.stream());
  });
  std::swap(keys, unique);
  return backend.download(count)[0];
}

/// A matrix whose rows are the major parts of `count` sorted keys. Its columns are left to the caller.
CsrBuffers rows_from_keys(CudaBackend& backend, const Key* keys, int count, KeyFormat format, int num_rows,
                          int num_columns) {
  CsrBuffers matrix{.num_rows = num_rows, .num_columns = num_columns};
  matrix.offsets = backend.zeros<int>(num_rows + std::size_t{1});
  launch(backend, offsets_kernel, blocks_for(num_rows + std::int64_t{1}), keys, count, format, num_rows,
         matrix.offsets.data());
  matrix.columns = backend.zeros<int>(backend.read(matrix.offsets.data() + num_rows, 1)[0]);
  return matrix;
}

}  // namespace

std::int64_t CudaBackend::find_bad_edge(const EdgeList& edges) {
  const Buffer<int> first_bad = upload(std::vector{static_cast<int>(edges.num_edges)});
  launch(*this, find_bad_edge_kernel, blocks_for(edges.num_edges), edges, first_bad.data());
  return download(first_bad)[0];
}

CsrBuffers CudaBackend::sort_edges(const EdgeList& edges) {
  const KeyFormat format{bits_for(edges.num_sources)};
  Buffer<Key> keys = zeros<Key>(edges.num_candidates());
  launch(*this, edge_keys_kernel, blocks_for(edges.num_candidates()), edges, format, keys.data());
  sort_keys(*this, keys, 0, format.minor_bits + bits_for(edges.num_targets));
  const int count = edges.rules.merge_duplicates ? drop_repeats(*this, keys) : static_cast<int>(keys.size());

  CsrBuffers matrix = rows_from_keys(*this, keys.data(), count, format, edges.num_targets, edges.num_sources);
  const int num_entries = static_cast<int>(matrix.columns.size());
  launch(*this, columns_kernel, blocks_for(num_entries), keys.data(), num_entries, format, matrix.columns.data());
  synchronize();
  return matrix;
}

CsrBuffers CudaBackend::transpose(const Csr& matrix) {
  const KeyFormat format;
  const unsigned blocks = blocks_for(matrix.num_entries);
  Buffer<Key> keys = zeros<Key>(matrix.num_entries);
  launch(*this, column_keys_kernel, blocks, matrix, keys.data());
  sort_keys(*this, keys, format.minor_bits, format.minor_bits + bits_for(matrix.num_columns));

  CsrBuffers result =
      rows_from_keys(*this, keys.data(), matrix.num_entries, format, matrix.num_columns, matrix.num_rows);
  result.ids = zeros<int>(matrix.num_entries);
  launch(*this, transposed_entries_kernel, blocks, matrix, keys.data(), result.columns.data(), result.ids.data());
  schedule(result);
  return result;
}

void CudaBackend::schedule(CsrBuffers& matrix) {
  const int num_entries = static_cast<int>(matrix.columns.size());
  const int mean_row = std::min(num_entries / std::max(matrix.num_rows, 1), kMaxTypicalRow);
  const int typical_row = std::min(mean_row + ceil_div(mean_row, 4), kMaxTypicalRow);
  const int wanted = std::clamp(std::max(num_entries / kTargetChunks, typical_row), kMinChunk, kMaxChunk);
  matrix.chunk = static_cast<int>(std::bit_ceil(static_cast<unsigned>(wanted)));
  const Csr rows = matrix.view();

  const Buffer<Key> starts = zeros<Key>(rows.num_rows + std::size_t{1});
  launch(*this, count_tasks_kernel, blocks_for(rows.num_rows), rows, starts.data());
  run_cub(*this, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(storage, bytes, starts.data(), rows.num_rows + 1, stream_);
  });
  const KeyFormat format;
  const Key totals = read(starts.data() + rows.num_rows, 1)[0];
  const int num_tasks = format.minor(totals);
  matrix.num_slots = format.major(totals);

  // Longest first: the tasks that share a warp are then alike, and the short ones fill the gaps at the end.
  const Buffer<Task> tasks = zeros<Task>(num_tasks);
  Buffer<Key> length_keys = zeros<Key>(num_tasks);
  launch(*this, cut_rows_kernel, blocks_for(num_tasks), rows, starts.data(), num_tasks, tasks.data(),
         length_keys.data());
  sort_keys(*this, length_keys, format.minor_bits, format.minor_bits + bits_for(matrix.chunk));
  matrix.tasks = zeros<Task>(num_tasks);
  launch(*this, order_tasks_kernel, blocks_for(num_tasks), tasks.data(), length_keys.data(), num_tasks,
         matrix.tasks.data());
  synchronize();
}

}  // namespace flashgat::cuda
