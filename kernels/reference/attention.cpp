#include "kernels/reference/attention.h"

#include <algorithm>
#include <limits>

namespace flashgat::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double leaky_relu(double x, double slope) { return x > 0 ? x : slope * x; }

/// Calls `visit(edge, source, target)` for each head of each edge, with indices into arrays of [things, heads].
template <class Visit>
void for_each_edge_head(const Attention& a, Visit visit) {
  for (std::size_t edge = 0; edge < a.graph.sources.size(); ++edge) {
    for (std::size_t head = 0; head < a.heads; ++head) {
      visit(edge * a.heads + head, a.graph.sources[edge] * a.heads + head, a.graph.targets[edge] * a.heads + head);
    }
  }
}

double gat_input(const Attention& a, std::size_t edge, std::size_t source, std::size_t target) {
  return a.source_scores[source] + a.target_scores[target] + term_at(a.edge_terms, edge);
}

double gatv2_input(const Attention& a, std::size_t edge, std::size_t source, std::size_t target, std::size_t c) {
  return a.values[source * a.channels + c] + a.target_rows[target * a.channels + c] +
         term_at(a.edge_terms, edge * a.channels + c);
}

double score(const Attention& a, std::size_t edge, std::size_t source, std::size_t target) {
  if (a.vector.empty()) return leaky_relu(gat_input(a, edge, source, target), a.slope);
  double sum = 0;
  for (std::size_t c = 0; c < a.channels; ++c)
    sum += a.vector[edge % a.heads * a.channels + c] * leaky_relu(gatv2_input(a, edge, source, target, c), a.slope);
  return sum;
}

void score_backward(const Attention& a, std::size_t edge, std::size_t source, std::size_t target, Sum gradient,
                    AttentionGradients& gradients) {
  if (a.vector.empty()) {
    const double slope = gat_input(a, edge, source, target) > 0 ? 1 : a.slope;
    gradients.source_scores[source].add(slope, gradient);
    gradients.target_scores[target].add(slope, gradient);
    if (!a.edge_terms.empty()) gradients.edge_terms[edge].add(slope, gradient);
    return;
  }
  for (std::size_t c = 0; c < a.channels; ++c) {
    const std::size_t column = edge % a.heads * a.channels + c;
    const double input = gatv2_input(a, edge, source, target, c);
    const double factor = a.vector[column] * (input > 0 ? 1 : a.slope);
    gradients.vector[column].add(leaky_relu(input, a.slope), gradient);
    gradients.values[source * a.channels + c] += factor * gradient.value;
    gradients.target_rows[target * a.channels + c].add(factor, gradient);
    if (!a.edge_terms.empty()) gradients.edge_terms[edge * a.channels + c].add(factor, gradient);
  }
}

/// [edges, heads], before dropout.
Values softmax_weights(const Attention& a) {
  Values weights(a.graph.sources.size() * a.heads);
  Values maxima(a.graph.num_targets * a.heads, -kInfinity);
  Values sums(maxima.size());
  for_each_edge_head(a, [&](std::size_t edge, std::size_t source, std::size_t target) {
    weights[edge] = score(a, edge, source, target);
    maxima[target] = std::max(maxima[target], weights[edge]);
  });
  for_each_edge_head(a, [&](std::size_t edge, std::size_t /*source*/, std::size_t target) {
    weights[edge] = std::exp(weights[edge] - maxima[target]);
    sums[target] += weights[edge];
  });
  for_each_edge_head(
      a, [&](std::size_t edge, std::size_t /*source*/, std::size_t target) { weights[edge] /= sums[target]; });
  return weights;
}

}  // namespace

Values attention_weights(const Attention& a) {
  Values weights = softmax_weights(a);
  for (std::size_t edge = 0; edge < weights.size(); ++edge) weights[edge] *= factor_at(a.edge_factors, edge);
  return weights;
}

Values attend(const Attention& a) {
  const Values weights = attention_weights(a);
  Values output(a.graph.num_targets * a.heads * a.channels);
  for_each_edge_head(a, [&](std::size_t edge, std::size_t source, std::size_t target) {
    for (std::size_t c = 0; c < a.channels; ++c) {
      output[target * a.channels + c] += weights[edge] * a.values[source * a.channels + c];
    }
  });
  return output;
}

AttentionGradients attend_backward(const Attention& a, const Values& output_gradients,
                                   const Values& given_weight_gradients) {
  const Values weights = softmax_weights(a);
  AttentionGradients gradients{Values(a.values.size()), Sums(a.source_scores.size()), Sums(a.target_scores.size()),
                               Sums(a.vector.size()),   Sums(a.target_rows.size()),   Sums(a.edge_terms.size())};
  Values weight_gradients(weights.size());
  Values weighted_means(a.graph.num_targets * a.heads);
  for_each_edge_head(a, [&](std::size_t edge, std::size_t source, std::size_t target) {
    for (std::size_t c = 0; c < a.channels; ++c) {
      const double gradient = factor_at(a.edge_factors, edge) * output_gradients[target * a.channels + c];
      gradients.values[source * a.channels + c] += weights[edge] * gradient;
      weight_gradients[edge] += gradient * a.values[source * a.channels + c];
    }
    weight_gradients[edge] += factor_at(a.edge_factors, edge) * term_at(given_weight_gradients, edge);
    weighted_means[target] += weights[edge] * weight_gradients[edge];
  });
  for_each_edge_head(a, [&](std::size_t edge, std::size_t source, std::size_t target) {
    Sum score_gradient;
    score_gradient.add(weights[edge] * weight_gradients[edge]);
    score_gradient.add(-weights[edge] * weighted_means[target]);
    score_backward(a, edge, source, target, score_gradient, gradients);
  });
  return gradients;
}

Values attend_all_pairs(const Graph& graph, const Values& projected, const Values& vector, double slope) {
  const std::size_t nodes = graph.num_targets;
  const std::size_t channels = vector.size() / 2;
  std::vector<bool> adjacent(nodes * nodes);
  for (std::size_t edge = 0; edge < graph.sources.size(); ++edge)
    adjacent[graph.targets[edge] * nodes + graph.sources[edge]] = true;

  Values output(nodes * channels);
  for (std::size_t i = 0; i < nodes; ++i) {
    Values row(nodes);
    for (std::size_t j = 0; j < nodes; ++j) {
      double score = 0;
      for (std::size_t c = 0; c < 2 * channels; ++c)
        score += vector[c] * projected[(c < channels ? i : j) * channels + c % channels];
      row[j] = adjacent[i * nodes + j] ? leaky_relu(score, slope) : -kInfinity;
    }
    const double maximum = std::ranges::max(row);
    double sum = 0;
    for (double& weight : row) sum += weight = std::exp(weight - maximum);
    for (std::size_t j = 0; j < nodes; ++j) {
      for (std::size_t c = 0; c < channels; ++c) output[i * channels + c] += row[j] / sum * projected[j * channels + c];
    }
  }
  return output;
}

}  // namespace flashgat::reference
