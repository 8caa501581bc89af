#pragma once

#include <cstddef>

namespace flashgat {

struct MemorySize {
  std::size_t available = 0;
  std::size_t total = 0;
};

}  // namespace flashgat

namespace flashgat::cpu {

/// The least that the system, the process's control group and its limit on addresses allow.
MemorySize host_memory();

/// Throws OutOfMemory unless `bytes` are available. Linux grants
/// allocations that it cannot back, and kills the process when they are touched.
void require_memory(std::size_t bytes);

}  // namespace flashgat::cpu
