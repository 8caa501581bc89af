// Arguments of the operations that every back end implements. Pointers are into the back end's memory and aligned
// to 64 bytes; rows are padded as HeadShape says. docs/kernels.md derives the maths.
#pragma once

#include <cstdint>

#include "kernels/common/csr.h"
#include "kernels/common/dropout.h"
#include "kernels/common/precision.h"
#include "kernels/common/shape.h"

namespace flashgat {

enum class Activation : std::uint8_t { kNone, kElu };

/// What happens to the heads' results on their way out of the attention kernel, in this order.
struct Epilogue {
  bool average_heads = false;
  const float* bias = nullptr;  ///< Optional, one output row.
  Activation activation = Activation::kNone;
  RowDropout dropout;  ///< The next layer's input dropout.
};

/// What the forward pass leaves for the backward pass, all per target. The contents are the back end's own affair.
struct AttentionTape {
  static constexpr int kStatistics = 4;

  float* head_outputs = nullptr;  ///< [targets, width]. May be the output itself if the epilogue does nothing.
  float* slope_terms = nullptr;   ///< [targets, width]: the outputs' derivatives by the target's scores.
  float* statistics = nullptr;    ///< [targets, kStatistics * score_stride]
};

/// output[i] = epilogue(sum over edges j -> i of dropout(softmax_j LeakyReLU(source[j] + target[i])) * values[j]).
/// A target without edges sums to zero.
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

  FLASHGAT_HOST_DEVICE int output_width() const { return epilogue.average_heads ? shape.stride() : shape.width(); }
  bool can_work_in_place() const {
    return precision == Precision::kFloat32 && epilogue.dropout.masks == 1 && output_width() == shape.width();
  }
  FLASHGAT_HOST_DEVICE bool is_training() const { return tape.statistics != nullptr; }
};

struct AttentionGradients {
  Csr outgoing;                   ///< The transpose of `incoming`.
  const float* output = nullptr;  ///< Given; shaped like the forward output.
  /// Scratch, [targets, output_width] in the gradient precision. May be `output` where Attention::can_work_in_place.
  void* heads = nullptr;
  float* values = nullptr;         ///< [sources, width]
  float* source_scores = nullptr;  ///< [sources, score_stride]
  float* target_scores = nullptr;  ///< [targets, score_stride]
  float* bias = nullptr;           ///< Optional.
};

/// One end's share of the edge scores: scores[n, h] = vector[h] . projected[n, h] + bias[h].
struct ScoreSide {
  int num_nodes = 0;
  const float* vector = nullptr;  ///< [width]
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

struct Metrics {
  float loss = 0;
  float accuracy = 0;
};

/// Mean negative log-likelihood of log-softmax, and accuracy, over the labelled rows. Ties go to the first class.
struct Classification {
  int num_rows = 0;
  int num_labelled = 0;
  HeadShape shape;  ///< One head, with a channel for each class.
  const float* logits = nullptr;
  const int* labels = nullptr;  ///< [num_rows]; negative where a row does not count.
  Metrics* metrics = nullptr;
  float* logit_gradients = nullptr;  ///< Optional; shaped like the logits.
};

}  // namespace flashgat
