// Attention as the formulas state it: scalar, in double, with every per-edge tensor stored. It shares no code with the
// back ends, whose oracle it is. Arrays are row-major and unpadded.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace flashgat::reference {

using Values = std::vector<double>;

/// A sum, with the sum of its terms' magnitudes. Where the terms cancel, the rounding error of any implementation is
/// in proportion to the magnitude and not to the value.
struct Sum {
  double value = 0;
  double magnitude = 0;

  void add(double term) { add(1, {term, std::abs(term)}); }
  void add(double factor, const Sum& other) {
    value += factor * other.value;
    magnitude += std::abs(factor) * other.magnitude;
  }
};

using Sums = std::vector<Sum>;

struct Graph {
  std::size_t num_sources = 0;
  std::size_t num_targets = 0;
  std::vector<int> sources;
  std::vector<int> targets;
};

struct Attention {
  Graph graph;
  std::size_t heads = 1;
  std::size_t channels = 1;
  double slope = 0.2;
  Values values;         ///< [sources, heads, channels]
  Values source_scores;  ///< [sources, heads]
  Values target_scores;  ///< [targets, heads]
  Values edge_factors;   ///< [edges, heads]: dropout's 0 or 1 / (1 - p). Empty for none.
  Values vector;         ///< [heads, channels]. With it the scores are GATv2's.
  Values target_rows;    ///< [targets, heads, channels], for GATv2.
  Values edge_terms;     ///< Optional: [edges, heads] for GAT, and [edges, heads, channels] for GATv2.
};

struct AttentionGradients {
  Values values;
  Sums source_scores;
  Sums target_scores;
  Sums vector;
  Sums target_rows;
  Sums edge_terms;
};

inline Values values_of(const Sums& sums) {
  Values values;
  for (const Sum& sum : sums) values.push_back(sum.value);
  return values;
}

/// Each value as a sum of one term.
inline Sums as_sums(const Values& values) {
  Sums sums(values.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i].add(values[i]);
  return sums;
}

/// An addend from an array that may be empty.
inline double term_at(const Values& terms, std::size_t index) { return terms.empty() ? 0 : terms[index]; }

/// A dropout factor from an array that may be empty.
inline double factor_at(const Values& factors, std::size_t index) { return factors.empty() ? 1 : factors[index]; }

/// [targets, heads, channels]
Values attend(const Attention& attention);
/// [edges, heads], after dropout.
Values attention_weights(const Attention& attention);
/// The gradients of those weights are optional.
AttentionGradients attend_backward(const Attention& attention, const Values& output_gradients,
                                   const Values& given_weight_gradients = {});

/// One head in the all-pairs form of the original method: a . [z_i || z_j] for all N x N pairs, masked by the
/// adjacency, then a softmax over each row. `vector` is [2 * channels], the target's half first. Every node needs an
/// incoming edge, and parallel edges count once.
Values attend_all_pairs(const Graph& graph, const Values& projected, const Values& vector, double slope);

}  // namespace flashgat::reference
