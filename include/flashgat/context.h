#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "flashgat/error.h"
#include "flashgat/types.h"

namespace flashgat {

/// A block on a context's device. Copies share it. It is the caller's to keep alive unless it has an owner.
struct Memory {
  void* data = nullptr;
  std::size_t bytes = 0;
  std::shared_ptr<void> owner = nullptr;

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

/// The bytes that a call needs.
struct MemoryNeeds {
  std::size_t workspace = 0;  ///< During the call.
  std::size_t kept = 0;       ///< Afterwards: a graph's plan, or what a forward pass saves for the backward one.
};

struct ContextOptions {
  Device device = Device::kCpu;
  int device_index = -1;   ///< The CUDA device; the current one by default.
  void* stream = nullptr;  ///< A cudaStream_t. Null is the default stream.
  int threads = 0;         ///< On the CPU; 0 takes every core.
  Allocator allocator = {};
  ParallelFor parallel_for = {};
};

/// Where calls compute: a device, a stream and a workspace. One thread uses it at a time.
///
/// On CUDA, a call queues kernels on the stream and returns. Once the workspace is large enough it does not wait,
/// allocate or copy, so it can be captured. It leaves the current device as it was. On the CPU it runs at once.
class Context {
 public:
  explicit Context(const ContextOptions& options = {});
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  Device device() const;
  /// The hardware, in words.
  std::string description() const;

  /// Later calls use this stream, and the same workspace: the caller orders them after the earlier ones.
  void set_stream(void* stream);

  /// Later calls work in this block, and throw OutOfMemory if it is too small. Without one the context has its own,
  /// which grows as needed but not during a capture.
  void set_workspace(Memory workspace);

  /// Waits for the stream. Throws BadIndex for the first bad graph since the last check.
  void check();

  Memory allocate(std::size_t bytes);
  /// Waits for the stream. Either side may be on the host.
  void copy(void* destination, const void* source, std::size_t bytes);

  template <class T>
  Memory upload(const std::vector<T>& values) {
    Memory memory = allocate(values.size() * sizeof(T));
    copy(memory.data, values.data(), memory.bytes);
    return memory;
  }
  template <class T>
  std::vector<T> download(const Memory& memory) {
    std::vector<T> values(memory.bytes / sizeof(T));
    copy(values.data(), memory.data, values.size() * sizeof(T));
    return values;
  }

  class Impl;
  explicit Context(std::unique_ptr<Impl> impl);
  Impl& impl() { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace flashgat
