#pragma once

#include <cstddef>

namespace flashgat::cpu {

/// Throws OutOfMemory unless the system and the process's control group can both spare `bytes`. Linux grants
/// allocations that it cannot back, and kills the process when they are touched.
void require_memory(std::size_t bytes);

}  // namespace flashgat::cpu
