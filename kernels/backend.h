#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/buffer.h"
#include "kernels/common/edge_list.h"
#include "kernels/common/operations.h"
#include "kernels/common/training_state.h"

namespace flashgat {

enum class Device : std::uint8_t { kCpu, kCuda };

/// A place to compute, with its memory and workspace. Operations take effect in the order they are called, perhaps
/// after the call returns. One thread uses a back end at a time.
///
/// Memory and planning calls wait for their results. The other operations never wait, and allocate only when they
/// need more workspace than any call before them.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  /// The hardware, in words.
  virtual std::string description() const = 0;

  /// How many small independent jobs it takes to fill the device.
  virtual int useful_concurrency() const = 0;
  /// A back end on the same device, for one of `jobs` jobs that run side by side.
  virtual std::unique_ptr<Backend> share(int jobs) const = 0;

  // Memory.

  template <class T>
  Buffer<T> zeros(std::size_t count) {
    return count == 0 ? Buffer<T>() : Buffer<T>(allocate_zeroed(count * sizeof(T)), count, memory_use_);
  }
  template <class T>
  Buffer<T> upload(const std::vector<T>& values) {
    Buffer<T> buffer = zeros<T>(values.size());
    write(buffer.data(), std::span<const T>(values));
    return buffer;
  }
  template <class T>
  void write(T* destination, std::span<const T> values) {
    if (!values.empty()) copy_bytes(destination, values.data(), values.size_bytes());
  }
  template <class T>
  std::vector<T> read(const T* source, std::size_t count) {
    std::vector<T> values(count);
    if (count != 0) copy_bytes(values.data(), source, count * sizeof(T));
    return values;
  }
  template <class T>
  std::vector<T> download(const Buffer<T>& buffer) {
    return read(buffer.data(), buffer.size());
  }
  template <class T>
  void copy(T* destination, const T* source, std::size_t count) {
    write(destination, std::span(source, count));
  }
  template <class T>
  void clear(const Buffer<T>& buffer) {
    if (buffer.size() != 0) clear_bytes(buffer.data(), buffer.size() * sizeof(T));
  }
  MemoryUse& memory_use() { return *memory_use_; }

  // Planning. Results are the same on every back end, but for the schedule.

  /// A scheduled matrix with a row for each target, its sources in ascending order. Throws Error, naming the edge,
  /// for a node that is out of range, and before allocating for more than kMaxEntries candidates.
  CsrBuffers group_by_target(const EdgeList& edges);
  /// The scheduled transpose, with the ids of the entries in `matrix`. Rows keep the order of those entries.
  virtual CsrBuffers transpose(const Csr& matrix) = 0;
  /// Cuts the rows into tasks of bounded length.
  virtual void schedule(CsrBuffers& matrix) = 0;

  // Operations.

  virtual void draw_mask(const MaskDraw& draw) = 0;
  virtual void drop_input(const InputDropout& input) = 0;
  virtual void multiply_sparse(const SparseProduct& product) = 0;
  virtual void score(const Scoring& scoring) = 0;
  virtual void score_backward(const Scoring& scoring, const ScoringGradients& gradients) = 0;
  virtual void attend(const Attention& attention) = 0;
  /// Follows `attend` with the same arguments, at the same step of the random clock.
  virtual void attend_backward(const Attention& attention, const AttentionGradients& gradients) = 0;
  virtual void classify(const Classification& classification) = 0;
  virtual void adam(const AdamStep& step) = 0;
  virtual void end_epoch(const EpochEnd& end) = 0;

  /// Waits for all operations so far.
  virtual void synchronize() = 0;
  /// Returns the cheapest way to repeat `operations`, which must make the same calls every time and may be run once
  /// here. The result is valid as long as the back end is.
  virtual std::function<void()> record(std::function<void()> operations) = 0;
  /// How many replays to queue before reading a result, so that the device does not idle.
  virtual int replays_per_batch() const = 0;

 protected:
  /// Throws OutOfMemory.
  virtual Allocation allocate_zeroed(std::size_t bytes) = 0;
  /// Either side may be host memory.
  virtual void copy_bytes(void* destination, const void* source, std::size_t bytes) = 0;
  virtual void clear_bytes(void* destination, std::size_t bytes) = 0;
  /// The index of the first edge that is out of range, or `num_edges`.
  virtual std::int64_t find_bad_edge(const EdgeList& edges) = 0;
  /// `group_by_target` for valid edges, without the schedule.
  virtual CsrBuffers sort_edges(const EdgeList& edges) = 0;

 private:
  std::shared_ptr<MemoryUse> memory_use_ = std::make_shared<MemoryUse>();
};

/// `threads` of 0 takes every core that the process may use.
std::unique_ptr<Backend> make_cpu_backend(int threads = 0);
/// Uses the current CUDA device. Throws Error, saying why, where that cannot be done.
std::unique_ptr<Backend> make_cuda_backend();

}  // namespace flashgat
