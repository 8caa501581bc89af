// Arguments of the operations that every back end implements. Pointers are into the back end's memory and aligned
// to 64 bytes; rows are padded as HeadShape says. docs/kernels.md derives the maths.
#pragma once

#include <cstdint>

#include "kernels/common/csr.h"
#include "kernels/common/dropout.h"
#include "kernels/common/loss.h"
#include "kernels/common/row_operations.h"

namespace flashgat {

/// What happens to the heads' results on their way out of the attention kernel, in this order.
struct Epilogue {
  bool average_heads = false;
  const float* bias = nullptr;  ///< Optional, one output row.
  Activation activation = Activation::kNone;
  RowDropout dropout;               ///< The next layer's input dropout.
  const float* residual = nullptr;  ///< Optional [targets, output width], added along with the bias.
};

/// What the forward pass leaves for the backward pass, all per target. The contents are the back end's own affair.
struct AttentionTape {
  static constexpr int kStatistics = 4;

  float* head_outputs = nullptr;  ///< [targets, width]. May be the output itself if the epilogue does nothing.
  /// [targets, width]: the outputs' derivatives by the target's scores. Edgewise attention has none.
  float* slope_terms = nullptr;
  float* statistics = nullptr;  ///< [targets, kStatistics * score_stride]. Attention weights need it too.
};

/// Features of edges, which add features * weight to what LeakyReLU is given.
struct EdgeFeatures {
  int count = 0;                 ///< 0 for none.
  const float* given = nullptr;  ///< A row for each id below `num_given`.
  int given_stride = 0;
  int num_given = 0;
  const float* loops = nullptr;  ///< [nodes, count]. Present exactly where the graph's loops are added ones.
  /// [count, width] for GATv2. For GAT it is [count, score_stride], or null where there is a feature for each head.
  const float* weight = nullptr;

  FLASHGAT_HOST_DEVICE const float* of(int source, int target, int id) const {
    return loops != nullptr && source == target ? row_of(loops, target, count) : row_of(given, id, given_stride);
  }
  FLASHGAT_HOST_DEVICE const float* of(int id) const {
    return id < num_given ? row_of(given, id, given_stride) : row_of(loops, id - num_given, count);
  }
};

/// output[i] = epilogue(sum over edges j -> i of dropout(softmax_j score) * values[j]), or of zero without edges.
/// GAT's score is LeakyReLU(source_scores[j] + target_scores[i] + edge), and GATv2's is
/// vector . LeakyReLU(values[j] + target_rows[i] + edge).
struct Attention {
  Csr incoming;
  HeadShape shape;
  float slope = 0.2F;
  Dropout dropout;  ///< Keyed by edge id, one draw a head.
  Precision precision = Precision::kFloat32;
  const void* values = nullptr;          ///< [sources, width], in that precision.
  const float* source_scores = nullptr;  ///< [sources, score_stride]
  const float* target_scores = nullptr;  ///< [targets, score_stride]
  Epilogue epilogue;
  float* output = nullptr;  ///< [targets, epilogue.dropout.masks, output_width]
  AttentionTape tape;       ///< Left empty for inference.

  const float* vector = nullptr;       ///< [width]. With it the scores are GATv2's.
  const float* target_rows = nullptr;  ///< [targets, width], for GATv2.
  EdgeFeatures edges;
  float* weights = nullptr;  ///< Optional [ids, score_stride]: receives each edge's weights, after dropout.

  FLASHGAT_HOST_DEVICE bool is_v2() const { return vector != nullptr; }
  /// Whether an edge's score or gradient depends on more than a number from each of its ends.
  FLASHGAT_HOST_DEVICE bool is_edgewise() const { return is_v2() || edges.count != 0 || weights != nullptr; }
  FLASHGAT_HOST_DEVICE int output_width() const { return epilogue.average_heads ? shape.stride() : shape.width(); }
  FLASHGAT_HOST_DEVICE bool can_work_in_place() const {
    return precision == Precision::kFloat32 && epilogue.dropout.masks == 1 && output_width() == shape.width();
  }
  /// Whether the heads' gradient is the output's as it is.
  FLASHGAT_HOST_DEVICE bool passes_gradient_on() const {
    return can_work_in_place() && epilogue.activation == Activation::kNone && !epilogue.dropout.draws.enabled();
  }
};

struct AttentionGradients {
  Csr outgoing;                   ///< The transpose of `incoming`.
  const float* output = nullptr;  ///< Given; shaped like the forward output.
  /// Scratch, [targets, output_width] in the gradient precision. May be `output` where Attention::can_work_in_place,
  /// and is then only read where Attention::passes_gradient_on.
  void* heads = nullptr;
  float* values = nullptr;         ///< [sources, width]
  float* source_scores = nullptr;  ///< [sources, score_stride]
  float* target_scores = nullptr;  ///< [targets, score_stride]
  float* bias = nullptr;           ///< Optional.
  float* residual = nullptr;       ///< Optional.

  // For edgewise attention, which leaves GAT's `target_scores` to a sum of `edge_scores`.
  const float* weights = nullptr;      ///< Optional, and given.
  const float* weight_dots = nullptr;  ///< With it, [targets, score_stride]: the sums of weights times gradients.
  /// [ids, score_stride], of GAT's scores before LeakyReLU. GATv2 needs it, and `edge_signs`, only for edge features.
  float* edge_scores = nullptr;
  std::uint8_t* edge_signs = nullptr;  ///< [ids, width / 4]: where LeakyReLU's input was positive.
  float* target_rows = nullptr;
  float* vector_terms = nullptr;    ///< [targets, width], which sum to the vector's gradient.
  bool targets_are_values = false;  ///< Whether to add the target rows' gradients to the values'.
};

/// Takes `edge_scores` and `edge_signs` on to the features and their weight. Each result is optional.
struct EdgeFeatureGradients {
  int num_ids = 0;
  float* weight = nullptr;
  float* given = nullptr;  ///< [num_given, count]
  float* loops = nullptr;  ///< Present along with `given`, if there are added loops.

  FLASHGAT_HOST_DEVICE float* of(const EdgeFeatures& edges, int id) const {
    return id < edges.num_given ? row_of(given, id, edges.count) : row_of(loops, id - edges.num_given, edges.count);
  }
};

/// One end's share of the edge scores: scores[n, h] = vector[h] . projected[n, h] + bias[h].
struct ScoreSide {
  int num_nodes = 0;
  const float* vector = nullptr;  ///< [width]. Null only for the target side, if that has no nodes.
  const float* bias = nullptr;    ///< Optional [score_stride].
  float* scores = nullptr;        ///< [num_nodes, score_stride]
};

/// Scores projected rows, then makes attention's values of them. The targets are the first rows of the sources.
struct Scoring {
  HeadShape shape;
  const float* projected = nullptr;  ///< [source.num_nodes, width]
  ScoreSide source;
  ScoreSide target;
  RowDropout dropout;  ///< One mask.
  Precision precision = Precision::kFloat32;
  void* values = nullptr;  ///< [source.num_nodes, width]. Optional where they would equal `projected`.
};

struct ScoreSideGradients {
  const float* scores = nullptr;  ///< Given.
  float* vector = nullptr;
  float* bias = nullptr;  ///< Optional.
};

struct ScoringGradients {
  float* rows = nullptr;  ///< Given as the gradient of the values; becomes that of the projected ones.
  ScoreSideGradients source;
  ScoreSideGradients target;
};

/// kept[i, c] = dropout.keep_bits(ids[i], c): the mask of a sparse input, drawn once for both passes.
struct MaskDraw {
  Dropout dropout;
  const int* ids = nullptr;  ///< Optional [num_ids].
  int num_ids = 0;
  int calls_per_id = 1;
  std::uint8_t* kept = nullptr;
};

/// A drawn mask, looked up by the id of a matrix entry.
struct EntryMask {
  const std::uint8_t* kept = nullptr;  ///< Null keeps everything.
  /// Whether the entry's bits are the calls_for(heads) bytes of row `id`. If not, bit `id` serves all heads.
  bool per_head = false;
  float scale = 1;

  FLASHGAT_HOST_DEVICE unsigned shared_bit(int id) const { return kept[id >> 3] >> (id & 7) & 1U; }
};

/// product = dropout(matrix) * dense. It projects a sparse input and, given the transpose, makes the weight gradient.
struct SparseProduct {
  Csr matrix;
  const float* entries = nullptr;  ///< [matrix.num_entries]
  EntryMask mask;
  HeadShape shape;
  const float* dense = nullptr;  ///< [matrix.num_columns, width]
  float* product = nullptr;      ///< [matrix.num_rows, width]
  Scoring scoring;               ///< Optional: applied to each row of the product while it is at hand.

  FLASHGAT_HOST_DEVICE bool is_scored() const { return scoring.projected != nullptr; }
};

/// output = dropout(input), for a dense input. Dropout must be enabled.
struct InputDropout {
  int num_rows = 0;
  HeadShape shape;  ///< One head.
  RowDropout dropout;
  const float* input = nullptr;
  float* output = nullptr;  ///< [num_rows, dropout.masks, width]
};

}  // namespace flashgat
