// Other ways to compute the attention operator, to check and to time the fused kernels against.
#pragma once

#include <memory>

#include "host/model/projection.h"

namespace flashgat::bench {

/// Reads and writes the arrays that the fused operator would. They are float32; the epilogue and the tape are ignored.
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
/// must have an edge, and its ids must be positions. cuSPARSE promises nothing for parallel edges, so check the result
/// on a graph that has them.
std::unique_ptr<Baseline> make_unfused(Backend& backend, const Attention& attention,
                                       const AttentionGradients& gradients);

/// N x N weights for each head, on BLAS or cuBLAS, without dropout. The graph must be square, with an edge into every
/// node. Throws OutOfMemory at once if it cannot fit.
///
/// Scores are added by broadcast. Given `concatenation`, which must outlive the result, the forward pass takes them
/// from its vectors through pyGAT's N x N x 2C tensor instead. That tensor is held for one head at a time and is not
/// differentiated, so the cost is a lower bound on pyGAT's.
std::unique_ptr<Baseline> make_dense(Compute compute, const Attention& attention, const AttentionGradients& gradients,
                                     const Scoring* concatenation = nullptr);

}  // namespace flashgat::bench
