#include "bench/cases/case.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace flashgat::bench {

void Case::call(std::function<void()> work) {
  run = [work = std::move(work)] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

void Case::replay(Backend& backend, std::function<void()> operations) {
  const std::function<void()> recorded = backend.record(std::move(operations));
  const auto time_replays = [&](int count) {
    units = count;
    call([&backend, recorded, count] {
      for (int i = 0; i < count; ++i) recorded();
      backend.synchronize();
    });
  };
  time_replays(1);
  if (backend.replays_per_batch() > 1) {
    // Enough replays in a row that waiting for the device is a small part of the time.
    constexpr double kBatchSeconds = 0.005;
    time_replays(static_cast<int>(std::clamp<double>(kBatchSeconds / run(), 1, backend.replays_per_batch())));
  }
}

}  // namespace flashgat::bench
