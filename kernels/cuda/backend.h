#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "kernels/backend.h"
#include "kernels/cuda/tuning.h"
#include "kernels/workspace.h"

namespace flashgat::cuda {

/// Throws Error unless `status` is success. `action` completes "CUDA failed to".
void check(cudaError_t status, const char* action);

/// Whether the current device can run this build's kernels.
cudaError_t probe_kernels();

/// Runs on a stream of its own. Each operation is defined beside its kernel.
class CudaBackend final : public Backend {
 public:
  CudaBackend();
  ~CudaBackend() override;

  Device device() const override { return Device::kCuda; }
  std::string description() const override;
  int useful_concurrency() const override { return kConcurrentStreams; }
  std::unique_ptr<Backend> share(int /*jobs*/) const override { return std::make_unique<CudaBackend>(); }

  CsrBuffers transpose(const Csr& matrix) override;
  void schedule(CsrBuffers& matrix) override;

  void draw_mask(const MaskDraw& draw) override;
  void drop_input(const InputDropout& input) override;
  void multiply_sparse(const SparseProduct& product) override;
  void score(const Scoring& scoring) override;
  void score_backward(const Scoring& scoring, const ScoringGradients& gradients) override;
  void attend(const Attention& attention) override;
  void attend_backward(const Attention& attention, const AttentionGradients& gradients) override;
  void classify(const Classification& classification) override;
  void adam(const AdamStep& step) override;
  void end_epoch(const EpochEnd& end) override;

  void synchronize() override;
  std::function<void()> record(std::function<void()> operations) override;
  int replays_per_batch() const override { return kReplaysPerBatch; }

  cudaStream_t stream() const { return stream_; }
  MergeSpace merge_space(std::size_t num_partials, std::size_t num_counters) {
    return workspace_.reserve(*this, num_partials, num_counters);
  }

 private:
  Allocation allocate_zeroed(std::size_t bytes) override;
  void copy_bytes(void* destination, const void* source, std::size_t bytes) override;
  void clear_bytes(void* destination, std::size_t bytes) override;
  std::int64_t find_bad_edge(const EdgeList& edges) override;
  CsrBuffers sort_edges(const EdgeList& edges) override;

  cudaStream_t stream_ = nullptr;
  Workspace workspace_;
};

}  // namespace flashgat::cuda
