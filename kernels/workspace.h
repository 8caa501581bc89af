#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "kernels/backend.h"

namespace flashgat {

/// Where work that is split across threads meets again. Counters are zero between operations.
struct MergeSpace {
  float* partials = nullptr;
  unsigned* counters = nullptr;
};

/// A back end's MergeSpace. It only grows, and keeps what it outgrew because a recording may point there.
class Workspace {
 public:
  MergeSpace reserve(Backend& backend, std::size_t num_partials, std::size_t num_counters) {
    return {at_least(backend, partials_, num_partials), at_least(backend, counters_, num_counters)};
  }

 private:
  template <class T>
  static T* at_least(Backend& backend, std::vector<Buffer<T>>& generations, std::size_t count) {
    const std::size_t held = generations.empty() ? 0 : generations.back().size();
    if (count > held) generations.push_back(backend.zeros<T>(std::max(count, 2 * held)));
    return generations.empty() ? nullptr : generations.back().data();
  }

  std::vector<Buffer<float>> partials_;
  std::vector<Buffer<unsigned>> counters_;
};

}  // namespace flashgat
