#pragma once

#include <variant>
#include <vector>

#include "host/graph/labelled_graph.h"
#include "host/graph/subgraph.h"

namespace flashgat {

struct DenseInput {
  Buffer<float> rows;  ///< Padded as one head.
};

/// The entries' ids index the mask that `draw_ids` are drawn into. Inference needs only `matrix` and `entries`.
struct SparseInput {
  CsrBuffers matrix;
  Buffer<float> entries;
  CsrBuffers transposed;
  Buffer<float> transposed_entries;
  Buffer<int> draw_ids;
};

/// A subgraph's features in back-end memory. They are only read, so any number of networks can share them.
using Input = std::variant<DenseInput, SparseInput>;

/// Takes the sparse form where few enough of all the features are non-zero for it to be faster. `mask_per_head` says
/// whether dropout will give each head of the first layer its own mask.
Input upload_input(Backend& backend, const Features& features, const Subgraph& subgraph, bool mask_per_head);

}  // namespace flashgat
