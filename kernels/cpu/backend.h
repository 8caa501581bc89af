#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "kernels/backend.h"
#include "kernels/cpu/threads.h"
#include "kernels/cpu/tuning.h"

namespace flashgat::cpu {

/// Runs each operation before it returns. Each is defined beside its kernel, which is compiled for several
/// instruction sets and chosen at run time. Results do not depend on the number of threads.
class CpuBackend final : public Backend {
 public:
  /// `all_threads` counts those of the back ends that run beside this one too.
  CpuBackend(int threads, ParallelFor parallel_for, int all_threads = 0)
      : threads_(threads, std::move(parallel_for)), all_threads_(std::max(all_threads, threads_.count())) {}

  Device device() const override { return Device::kCpu; }
  std::string description() const override;
  int useful_concurrency() const override { return threads_.count(); }
  std::unique_ptr<Backend> share(int jobs) const override;

  MemorySize memory() const override { return host_memory(); }
  MergeSize merge_size(HeadShape shape, int num_slots, std::int64_t num_sums) const override;
  std::size_t plan_scratch_bytes(int /*num_entries*/) const override { return 0; }
  void sort_edges(const EdgeSort& sort) override;
  void transpose_entries(const Transposition& transposition) override;
  void cut_rows(const Scheduling& scheduling) override;

  void copy_rows(const RowCopy& copy) override;
  void transform_rows(const RowTransform& transform) override;
  void sum_columns(const ColumnSums& sums) override;
  void start_clock(const ClockStart& start) override { start(); }
  void draw_mask(const MaskDraw& draw) override;
  void drop_input(const InputDropout& input) override;
  void multiply_sparse(const SparseProduct& product) override;
  void score(const Scoring& scoring) override;
  void score_backward(const Scoring& scoring, const ScoringGradients& gradients) override;
  void attend(const Attention& attention) override;
  void attend_backward(const Attention& attention, const AttentionGradients& gradients) override;
  void edge_features_backward(const Attention& attention, const AttentionGradients& gradients,
                              const EdgeFeatureGradients& features) override;
  void reduce_edges(const EdgeReduction& reduction) override;
  void reduce_edges_backward(const EdgeReductionGradients& gradients) override;
  void classify(const Classification& classification) override;
  void compare_outputs(const OutputLoss& loss) override;
  void adam(const AdamStep& step) override;
  void end_epoch(const EpochEnd& end) override;

  void synchronize() override {}
  std::function<void()> record(std::function<void()> operations) override { return operations; }
  int replays_per_batch() const override { return 1; }

  int all_threads() const { return all_threads_; }
  Threads& threads() { return threads_; }

 private:
  Allocation allocate_by_default(std::size_t bytes) override;
  void copy_bytes(void* destination, const void* source, std::size_t bytes) override;
  void clear_bytes(void* destination, std::size_t bytes) override;
  int chunk_for(int /*num_rows*/, int /*num_entries*/) const override { return kChunk; }
  int most_chunks(int num_entries) const override { return num_entries / kChunk; }

  Threads threads_;
  int all_threads_;
};

}  // namespace flashgat::cpu
