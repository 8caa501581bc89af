#pragma once

#include <string>

#include "host/train/problem.h"

namespace flashgat {

/// Differs for trainings whose data or settings differ, but for their most epochs and their patience. Checkpoints hold
/// it, so what it covers is part of their format.
std::string fingerprint_of(const Problem& problem, std::uint64_t first_seed, int num_runs, const HostModel* initial);

}  // namespace flashgat
