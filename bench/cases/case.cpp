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
  const auto count = std::make_shared<int>(1);
  call([&backend, count, recorded = backend.record(std::move(operations))] {
    for (int i = 0; i < *count; ++i) recorded();
    backend.synchronize();
  });
  if (backend.replays_per_batch() > 1) {
    // Enough replays in a row that waiting for the device is a small part of the time.
    constexpr double kBatchSeconds = 0.005;
    *count = units = static_cast<int>(std::clamp<double>(kBatchSeconds / run(), 1, backend.replays_per_batch()));
  }
}

}  // namespace flashgat::bench
