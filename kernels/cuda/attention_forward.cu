// Scores, softmax, dropout and aggregation in one gather over each target's incoming edges.
#include "kernels/cuda/softmax_rows.cuh"

namespace flashgat::cuda {
namespace {

template <class Stored, Taping kTaping>
struct AttentionForward : SoftmaxRows<kTaping> {
  using Base = SoftmaxRows<kTaping>;
  using Base::args;
  using Base::Base;
  using Base::tiling;

  struct Row {
    float target_score;
    TableColumn<float> source_scores;
    TableColumn<Stored> values;
  };

  __device__ Row begin(int target, const Column& column) const {
    return {Base::target_score(target, column),
            {args.source_scores + column.head, tiling.score_stride},
            {static_cast<const Stored*>(args.values) + column.offset, tiling.width}};
  }

  __device__ Entry entry(int position, const Column& column) const {
    return edge_entry(args.incoming, args.dropout, tiling, position, column);
  }

  __device__ void add(typename Base::State& state, const Row& row, const Entries& edges, const Column& column) const {
    StoredQuad<Stored> values[kLoadsInFlight];
    float raw[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int source = edges[i].column;
      raw[i] = edges[i].exists() ? __ldg(row.source_scores[source]) : 0;
      if (edges[i].exists()) values[i] = StoredQuad<Stored>::load(row.values[source]);
    }
#pragma unroll
    for (float& score : raw) score += row.target_score;
    Base::add_scored(
        state, edges, column, [&](int i) { return leaky_relu(raw[i], args.slope); }, [&](int i) { return raw[i] > 0; },
        [&](int i) { return values[i].value(); });
  }
};

template <class Stored>
void attend_as(CudaBackend& backend, const Attention& attention) {
  if (attention.tape.slope_terms != nullptr) {
    reduce_rows(backend, attention.incoming, AttentionForward<Stored, Taping::kWithSlopeTerms>(attention));
  } else {
    reduce_rows(backend, attention.incoming, AttentionForward<Stored, Taping::kNone>(attention));
  }
}

}  // namespace

void CudaBackend::attend(const Attention& attention) {
  if (attention.is_edgewise()) return attend_edgewise(attention);
  switch (attention.precision) {
    case Precision::kFloat32:
      return attend_as<float>(*this, attention);
    case Precision::kBfloat16:
      return attend_as<__nv_bfloat16>(*this, attention);
    case Precision::kFloat16:
      return attend_as<__half>(*this, attention);
  }
}

}  // namespace flashgat::cuda
