#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

#include "kernels/backend.h"

namespace flashgat {

/// Where a computation takes its tables from. Binding it once to a measuring arena gives the size of a block that it
/// can then be bound to, so no size is written twice.
class Arena {
 public:
  /// Only measures. Its tables must not be touched.
  Arena() = default;
  /// Allocates each table apart, filled with zeros, and owns it.
  explicit Arena(Backend& backend) : owner_(&backend) {}
  /// Cuts tables from a block, leaving their contents as they are.
  Arena(void* block, std::size_t bytes) : room_(bytes) {
    block_ = static_cast<char*>(std::align(kBlockAlignment, 0, block, room_));
  }

  /// Never null, even for no elements.
  template <class T>
  T* take(std::size_t count) {
    const std::size_t bytes = std::max<std::size_t>(count * sizeof(T), 1);
    if (owner_ != nullptr) return reinterpret_cast<T*>(owned_.emplace_back(owner_->zeros<char>(bytes)).data());
    const std::size_t start = used_;
    peak_ = std::max(peak_, used_ += round_up(bytes, kTableSpacing));
    if (block_ == nullptr) return reinterpret_cast<T*>(const_cast<char*>(kUntouched));
    if (used_ > room_) throw std::logic_error("a computation took more memory than it measured");
    return reinterpret_cast<T*>(block_ + start);
  }
  float* table(int rows, int width, Precision precision = Precision::kFloat32) {
    return reinterpret_cast<float*>(take<char>(static_cast<std::size_t>(rows) * width * bytes_of(precision)));
  }

  /// Tables taken after `mark` was called are given up by `rewind`.
  std::size_t mark() const { return used_; }
  void rewind(std::size_t mark) { used_ = mark; }

  /// The size of a block, at any address, that holds all that was taken.
  std::size_t bytes_needed() const { return peak_ == 0 ? 0 : peak_ + kBlockAlignment; }

  /// What the operations that are bound here need of the back end.
  MergeSize merge;

 private:
  static constexpr std::size_t kBlockAlignment = 64;
  static constexpr std::size_t kTableSpacing = 256;
  alignas(kBlockAlignment) static constexpr char kUntouched[kBlockAlignment] = {};

  Backend* owner_ = nullptr;
  std::vector<Buffer<char>> owned_;
  char* block_ = nullptr;
  std::size_t room_ = 0;
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
};

/// The two lifetimes of a pass's tables. They may be one arena.
struct Tables {
  Arena& kept;  ///< From a forward pass to its backward pass.
  Arena& scratch;
};

}  // namespace flashgat
