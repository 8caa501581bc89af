// Other ways to compute the attention operator, to check and to time the fused kernels against.
#pragma once

#include <memory>

#include "kernels/blas.h"

namespace flashgat::bench {

/// Reads and writes the arrays that the fused operator would. The epilogue and the tape are ignored.
class Baseline {
 public:
  Baseline() = default;
  Baseline(const Baseline&) = delete;
  Baseline& operator=(const Baseline&) = delete;
  virtual ~Baseline() = default;

  virtual void forward() = 0;
  /// Follows `forward`.
  virtual void backward() = 0;
};

/// cuSPARSE's SpMM and SDDMM with CUB's segmented reductions, storing tensors of edges x heads. CUDA only; the graph
/// must have an edge, and its ids must be positions.
std::unique_ptr<Baseline> make_unfused(Backend& backend, const Attention& attention, const AttentionGradients& gradients);

}  // namespace flashgat::bench
