#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "kernels/backend.h"
#include "kernels/cpu/threads.h"
#include "kernels/workspace.h"

namespace flashgat::cpu {

/// Runs each operation before it returns. Each is defined beside its kernel, which is compiled for several
/// instruction sets and chosen at run time. Results do not depend on the number of threads.
class CpuBackend final : public Backend {
 public:
  /// `all_threads` counts those of the back ends that run beside this one too.
  explicit CpuBackend(int threads, int all_threads = 0)
      : threads_(threads), all_threads_(std::max(all_threads, threads_.count())) {}

  Device device() const override { return Device::kCpu; }
  std::string description() const override;
  int useful_concurrency() const override { return threads_.count(); }
  std::unique_ptr<Backend> share(int jobs) const override;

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

  void synchronize() override {}
  std::function<void()> record(std::function<void()> operations) override { return operations; }
  int replays_per_batch() const override { return 1; }

  int all_threads() const { return all_threads_; }
  Threads& threads() { return threads_; }
  MergeSpace merge_space(std::size_t num_partials, std::size_t num_counters) {
    return workspace_.reserve(*this, num_partials, num_counters);
  }

 private:
  Allocation allocate_zeroed(std::size_t bytes) override;
  void copy_bytes(void* destination, const void* source, std::size_t bytes) override;
  void clear_bytes(void* destination, std::size_t bytes) override;
  std::int64_t find_bad_edge(const EdgeList& edges) override;
  CsrBuffers sort_edges(const EdgeList& edges) override;

  Threads threads_;
  int all_threads_;
  Workspace workspace_;
};

}  // namespace flashgat::cpu
