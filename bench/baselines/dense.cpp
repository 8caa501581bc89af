#include <algorithm>

#include "bench/baselines/baseline.h"
#include "bench/baselines/dense_steps.h"
#include "flashgat/error.h"
#include "host/graph/graph.h"
#include "kernels/cpu/memory.h"

namespace flashgat::bench {
namespace {

DenseSteps steps_for([[maybe_unused]] const Backend& backend) {
#ifdef FLASHGAT_WITH_CUDA
  if (backend.device() == Device::kCuda) return cuda_dense_steps();
#endif
  return cpu_dense_steps();
}

std::vector<std::uint8_t> count_edges(const HostCsr& graph, int pitch) {
  const std::size_t size = static_cast<std::size_t>(graph.num_rows()) * pitch;
  cpu::require_memory(size);
  std::vector<std::uint8_t> counts(size);
  for (int row = 0; row < graph.num_rows(); ++row) {
    for (int at = graph.offsets[row]; at < graph.offsets[row + 1]; ++at) {
      if (++row_of(counts.data(), row, pitch)[graph.columns[at]] == 0)
        throw Error("the dense form counts at most 255 parallel edges");
    }
  }
  return counts;
}

class Dense final : public Baseline {
 public:
  Dense(Compute compute, const Attention& args, const AttentionGradients& gradients, const Scoring* concatenation)
      : compute_(compute),
        steps_(steps_for(compute.backend)),
        args_(args),
        gradients_(gradients),
        concatenation_(concatenation),
        nodes_(args.incoming.num_rows),
        pitch_(round_up(nodes_, 16)),
        // One allocation, so that a graph too large is refused at once and with its whole size.
        matrices_(compute.backend.zeros<float>(floats_needed())),
        vectors_(compute.backend.zeros<float>(std::size_t{3} * pitch_)),
        ones_(compute.backend.upload(std::vector<float>(nodes_, 1))),
        edge_counts_(compute.backend.upload(count_edges(download_csr(compute.backend, args.incoming), pitch_))) {}

  void forward() override {
    for (int index = 0; index < args_.shape.heads; ++index) {
      const DenseHead head = load_head(index);
      if (concatenation_ != nullptr) {
        const int offset = index * args_.shape.stride();
        steps_.score_pairs(compute_.backend,
                           {nodes_, pitch_, args_.shape, values(index).data, concatenation_->target.vector + offset,
                            concatenation_->source.vector + offset, matrix(args_.shape.heads + 1).data, head.weights});
      }
      steps_.softmax(compute_.backend, head);
      multiply(nodes_, stride(), nodes_, matrix(index).as_input(), values(index), columns(args_.output, index));
    }
  }

  void backward() override {
    const MatrixView<float> scratch = matrix(args_.shape.heads);
    float* sums = row_of(vectors_.data(), 2, pitch_);
    const int score_stride = args_.shape.score_stride();
    for (int index = 0; index < args_.shape.heads; ++index) {
      const MatrixView<const float> output = columns(gradients_.output, index);
      multiply(nodes_, stride(), nodes_, matrix(index).transpose(), output, columns(gradients_.values, index));
      multiply(nodes_, nodes_, stride(), output, values(index).transpose(), scratch);
      steps_.softmax_backward(compute_.backend, load_head(index), scratch.data, sums);
      steps_.copy(compute_.backend, {nodes_, sums, 1, gradients_.target_scores + index, score_stride});
      multiply(nodes_, 1, nodes_, scratch.transpose(), {ones_.data(), 1},
               {gradients_.source_scores + index, score_stride});
    }
  }

 private:
  int stride() const { return args_.shape.stride(); }

  /// The weights of each head, one matrix of gradients, and one head's pairs.
  std::size_t floats_needed() const {
    const int matrices = args_.shape.heads + 1 + (concatenation_ != nullptr ? 2 * stride() : 0);
    const double floats = static_cast<double>(nodes_) * pitch_ * matrices;
    return static_cast<std::size_t>(std::min(floats, 0x1p60));
  }

  MatrixView<float> matrix(int index) const {
    return {matrices_.data() + static_cast<std::size_t>(nodes_) * pitch_ * index, pitch_};
  }
  template <class T>
  MatrixView<T> columns(T* table, int head) const {
    return {row_of(table, head, stride()), args_.shape.width()};
  }
  MatrixView<const float> values(int head) const { return columns(static_cast<const float*>(args_.values), head); }

  void multiply(int rows, int width, int depth, MatrixView<const float> left, MatrixView<const float> right,
                MatrixView<float> product) const {
    compute_.blas.multiply({rows, width, depth, 1, left, right, product});
  }

  DenseHead load_head(int index) const {
    float* source_scores = vectors_.data();
    float* target_scores = source_scores + pitch_;
    const int score_stride = args_.shape.score_stride();
    steps_.copy(compute_.backend, {nodes_, args_.source_scores + index, score_stride, source_scores, 1});
    steps_.copy(compute_.backend, {nodes_, args_.target_scores + index, score_stride, target_scores, 1});
    return {nodes_,        pitch_,        args_.slope,        edge_counts_.data(),
            source_scores, target_scores, matrix(index).data, concatenation_ != nullptr};
  }

  Compute compute_;
  DenseSteps steps_;
  Attention args_;
  AttentionGradients gradients_;
  const Scoring* concatenation_;
  int nodes_;
  int pitch_;
  Buffer<float> matrices_;
  Buffer<float> vectors_;
  Buffer<float> ones_;
  Buffer<std::uint8_t> edge_counts_;
};

}  // namespace

std::unique_ptr<Baseline> make_dense(Compute compute, const Attention& attention, const AttentionGradients& gradients,
                                     const Scoring* concatenation) {
  return std::make_unique<Dense>(compute, attention, gradients, concatenation);
}

}  // namespace flashgat::bench
