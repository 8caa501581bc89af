// What the two passes of attention call on for edgewise attention.
#pragma once

#include "kernels/common/operations.h"
#include "kernels/cpu/backend.h"

namespace flashgat::cpu {

/// Writes a row of finished scores for each of a target's entries [begin, end), and leaves them in the attention
/// weights too if those are wanted. `spare` is two rows to work in.
void score_edges(const Attention& args, int target, int begin, int end, float* scores, float* spare);

/// Turns the scores that were left there into weights, once each target's maximum and sum are known.
void scores_to_weights(CpuBackend& backend, const Attention& args);

/// The backward pass, once each target's record is complete.
void gather_edgewise_gradients(CpuBackend& backend, const Attention& args, const AttentionGradients& gradients);

}  // namespace flashgat::cpu
