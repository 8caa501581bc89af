#pragma once

#include <Random123/philox.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/common/dropout.h"

namespace flashgat {

/// Seeded random numbers that are the same with every compiler, which <random>'s distributions are not.
class Random {
 public:
  /// Each purpose has a stream of its own.
  enum class Purpose : std::uint8_t { kWeights, kSplit, kData, kBatches, kNeighbours, kReport };

  Random(std::uint64_t seed, Purpose purpose) : Random({seed, 0}, purpose, 0) {}
  /// A stream for each step and each thing.
  Random(RandomClock now, Purpose purpose, int thing)
      : key_{{static_cast<std::uint32_t>(now.seed), static_cast<std::uint32_t>(now.seed >> 32)}},
        counter_{{0, now.step, static_cast<std::uint32_t>(thing), static_cast<std::uint32_t>(purpose)}} {}

  std::uint32_t bits() {
    if (used_ == 4) {
      words_ = philox4x32(counter_.incr(), key_);
      used_ = 0;
    }
    return words_.v[used_++];
  }

  /// In [0, 1).
  float uniform() { return static_cast<float>(bits() >> 8) * 0x1p-24F; }
  /// In [-bound, bound).
  float symmetric(float bound) { return (2 * uniform() - 1) * bound; }
  /// In [0, count).
  int below(std::int64_t count) { return static_cast<int>(bits() * count >> 32); }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(static_cast<std::int64_t>(left))]);
    }
  }

 private:
  philox4x32_key_t key_;
  philox4x32_ctr_t counter_;
  philox4x32_ctr_t words_{};
  int used_ = 4;
};

}  // namespace flashgat
