#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sparse_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/reduce_rows.h"
#include "kernels/cpu/scoring-inl.h"
#include "kernels/cpu/weighted_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {
namespace {

template <class G>
class SparseProductPass {
  using D = typename G::Channels;

 public:
  using Args = SparseProduct;
  static int state_size(const SparseProduct& args) { return args.shape.width(); }

  SparseProductPass(const SparseProduct& args, BlockEnd block, Scratch& scratch)
      : args_(args), scorer_(args.scoring, block.row, scratch) {}

  void gather(int /*row*/, int begin, int end, float* state) {
    const int width = G::fix(args_.shape).width();
    // Where heads share their weights, the whole row is summed as one head.
    WeightedSum sum{.row_stride = width,
                    .heads = 1,
                    .stride = width,
                    .weights = args_.entries + begin,
                    .weight_stride = 1,
                    .rows = args_.matrix.columns + begin,
                    .count = end - begin,
                    .prefetch_rows = columns_ahead(args_.matrix, width * bytes_of(Precision::kFloat32), begin, end)};
    if (args_.mask.per_head) {
      sum_under_head_masks(sum, begin, state);
      return;
    }
    if (args_.mask.kept != nullptr) remove_dropped(sum, begin);
    weighted_sum<G, 1>(sum, args_.dense, state);
  }

  void merge(float* state, const float* other) const { add_row(D(), state, other, G::fix(args_.shape).width()); }

  void finish(int row, const float* state) {
    const int width = G::fix(args_.shape).width();
    scale_row(D(), row_of(args_.product, row, width), args_.mask.scale, state, width);
    if (args_.is_scored()) scorer_.score(row);
  }

 private:
  static constexpr int kHeadsPerByte = Dropout::kDrawsPerCall;

  HWY_INLINE void remove_dropped(WeightedSum& sum, int begin) {
    const EntryMask mask = args_.mask;
    const int* ids = args_.matrix.ids;
    unsigned count = 0;
    for (int entry = 0; entry < sum.count; ++entry) {
      rows_[count] = sum.rows[entry];
      weights_[count] = sum.weights[entry];
      count += mask.shared_bit(id_at(ids, begin + entry));
    }
    sum.rows = rows_;
    sum.weights = weights_;
    sum.count = static_cast<int>(count);
    sum.prefetch_rows = nullptr;  // Most of what it names would be dropped.
  }

  HWY_INLINE void sum_under_head_masks(WeightedSum& sum, int begin, float* state) {
    const HeadShape shape = G::fix(args_.shape);
    const float* entries = sum.weights;
    const int* ids = args_.matrix.ids;
    const int calls = calls_for(shape.heads);
    sum.head_step = sum.stride = shape.stride();
    sum.weights = weights_;
    sum.weight_stride = kHeadsPerByte;
    for (int call = 0; call < calls; ++call) {
      const int head = call * kHeadsPerByte;
      const std::uint8_t* kept = args_.mask.kept + call;
      for (int entry = 0; entry < sum.count; ++entry) {
        const float* factors = keep_factors(row_of(kept, id_at(ids, begin + entry), calls), 0);
        scale_row(Octet(), row_of(weights_, entry, kHeadsPerByte), entries[entry], factors, kHeadsPerByte);
      }
      sum.heads = std::min(kHeadsPerByte, shape.heads - head);
      weighted_sum<G, 1>(sum, row_of(args_.dense, head, sum.stride), row_of(state, head, sum.stride));
    }
  }

  const SparseProduct& args_;
  RowScorer<G> scorer_;
  int rows_[kSpan] = {};
  alignas(64) float weights_[kSpan * kHeadsPerByte] = {};
};

}  // namespace

void multiply_rows(CpuBackend& backend, const SparseProduct& args) {
  with_row_geometry(args.shape, [&]<class G>(G /*geometry*/) HWY_ATTR {
    reduce_rows<SparseProductPass<G>>(backend, args.matrix, args, args.shape.width());
  });
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(multiply_rows);

void CpuBackend::multiply_sparse(const SparseProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_rows)(*this, product); }

}  // namespace flashgat::cpu
#endif
