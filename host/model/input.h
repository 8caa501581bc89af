#pragma once

#include <variant>
#include <vector>

#include "host/graph/features.h"
#include "host/graph/subgraph.h"
#include "host/model/model.h"

namespace flashgat {

/// Some nodes' features as a model's first layer takes them, in host memory.
struct HostInput {
  Matrix dense;  ///< Padded as one head. If it has no columns, the rest holds sparse rows.
  HostCsr matrix;
  std::vector<float> entries;
  std::vector<int> draw_ids;
  int entries_per_draw = 1;
};

struct DenseInput {
  Buffer<float> rows;
};

/// The entries' ids index the mask that `draw_ids` are drawn into. Inference needs only `matrix` and `entries`.
struct SparseInput {
  CsrBuffers matrix;
  Buffer<float> entries;
  CsrBuffers transposed;
  Buffer<float> transposed_entries;
  Buffer<int> draw_ids;
};

/// The same in back-end memory. It is only read, so any number of networks can share it.
using Input = std::variant<DenseInput, SparseInput>;

/// Whether few enough of all the features are non-zero, once scaled, for the sparse form to be faster.
bool projects_sparsely(const Features& features, const Architecture& architecture);

/// The dense rows of `nodes`, scaled as the architecture says.
Matrix scaled_rows(const Features& features, const Architecture& architecture, std::span<const int> nodes, int width);

/// `mask_per_head` says whether dropout will give each head of the first layer its own mask.
HostInput gather_input(const Features& features, const Architecture& architecture, std::span<const int> nodes,
                       Mode mode, bool mask_per_head);
Input upload_input(Backend& backend, const HostInput& input, Mode mode);

}  // namespace flashgat
