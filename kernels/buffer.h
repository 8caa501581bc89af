#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "kernels/common/csr.h"

namespace flashgat {

using Allocation = std::unique_ptr<void, void (*)(void*)>;

/// An array in a back end's memory. It may outlive the back end, and others on the same device may use it.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Allocation memory, std::size_t size) : memory_(std::move(memory)), size_(size) {}

  /// Null when empty, so that an absent buffer is an absent optional argument.
  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return size_; }

 private:
  Allocation memory_{nullptr, nullptr};
  std::size_t size_ = 0;
};

/// Owns what a Csr points to.
struct CsrBuffers {
  int num_rows = 0;
  int num_columns = 0;
  Buffer<int> offsets;
  Buffer<int> columns;
  Buffer<int> ids;
  Buffer<Task> tasks;
  int num_slots = 0;
  int chunk = 0;

  Csr view() const {
    return {.num_rows = num_rows,
            .num_columns = num_columns,
            .num_entries = static_cast<int>(columns.size()),
            .offsets = offsets.data(),
            .columns = columns.data(),
            .ids = ids.data(),
            .tasks = tasks.data(),
            .num_tasks = static_cast<int>(tasks.size()),
            .num_slots = num_slots,
            .chunk = chunk};
  }
};

}  // namespace flashgat
