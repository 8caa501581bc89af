// What lets the CPU kernels work well on torch's threads and memory.
#include <sys/mman.h>

#include <cstdint>
#include <memory>

#include "kernels/cpu/tuning.h"

extern "C" {

/// A context's `parallel_for`. torch loads its OpenMP runtime globally, so this runs on torch's own team; a second pool
/// would fight it for the cores. The team is left at its size, because libgomp ends the threads that a region omits.
void flashgat_python_parallel_for(void* /*user*/, std::int32_t count, void (*body)(void*, std::int32_t), void* work) {
#pragma omp parallel for schedule(static, 1)
  for (std::int32_t index = 0; index < count; ++index) body(work, index);
}

/// For a block that is not yet written. Faulting it in 4 KiB at a time would cost about as much as the kernels do.
void flashgat_python_prefer_huge_pages(void* block, std::size_t bytes) {
  using flashgat::cpu::kHugePage;
  if (std::align(kHugePage, kHugePage, block, bytes) != nullptr)
    madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // extern "C"
