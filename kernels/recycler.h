#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>

#include "kernels/buffer.h"

namespace flashgat {

/// Keeps released blocks for the next request of about their size. A batch needs much the same tables as the one
/// before, and getting them anew would cost page faults, or on a GPU a wait for the device.
class Recycler : public std::enable_shared_from_this<Recycler> {
 public:
  static constexpr double kHeadroom = 1.125;

  Allocation take(std::size_t bytes, const std::function<Allocation(std::size_t)>& allocate) {
    auto found = spare_.lower_bound(bytes);
    if (found == spare_.end() || found->first > 2 * bytes) {
      // The next smaller block has most likely been outgrown by this request.
      if (found != spare_.begin()) spare_.erase(std::prev(found));
      const auto size = static_cast<std::size_t>(kHeadroom * static_cast<double>(bytes));
      found = spare_.emplace(size, allocate(size));
    }
    const auto block = std::make_shared<Blocks::node_type>(spare_.extract(found));
    return {block->mapped().get(), [block, owner = weak_from_this()](void* /*memory*/) {
              if (const auto recycler = owner.lock()) recycler->spare_.insert(std::move(*block));
            }};
  }

 private:
  using Blocks = std::multimap<std::size_t, Allocation>;
  Blocks spare_;
};

}  // namespace flashgat
