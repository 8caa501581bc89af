#include "kernels/reference/network.h"
#include "tests/support/arrays.h"
#include "tests/support/graphs.h"

namespace flashgat::test {
namespace {

constexpr std::size_t kNodes = 12;

reference::Graph graph_of(const Edges& edges) { return {kNodes, kNodes, edges.sources, edges.targets}; }

Values random_factors(Random& random, std::size_t count) {
  Values factors(count);
  for (double& factor : factors) factor = random.below(4) == 0 ? 0 : 4.0 / 3;
  return factors;
}

reference::Layer random_layer(Random& random, std::size_t inputs, std::size_t heads, std::size_t channels, bool average,
                              std::size_t num_edges) {
  const std::size_t width = heads * channels;
  const auto values = [&](std::size_t count) { return random_values(random, count); };
  return {.heads = heads,
          .channels = channels,
          .average_heads = average,
          .elu = true,
          .tensors = {values(width * inputs), values(width), values(width), values(heads), values(heads),
                      values(average ? channels : width)},
          .input_factors = random_factors(random, kNodes * heads * inputs),
          .value_factors = random_factors(random, kNodes * width),
          .edge_factors = random_factors(random, num_edges * heads)};
}

TEST(Reference, PassesFiniteDifferences) {
  Random random = seeded(1);
  const Edges edges = random_edges(random, kNodes, kNodes, {9});
  const Values features = random_values(random, kNodes * 5);
  const std::vector<int> labels{0, 1, 2, -1, 0, 1, 2, -1, 0, 1, 2, 0};
  std::vector layers{random_layer(random, 5, 2, 3, false, edges.size()),
                     random_layer(random, 6, 2, 3, true, edges.size())};
  const auto evaluate = [&] { return reference::evaluate(layers, graph_of(edges), features, labels); };
  const reference::Evaluation analytic = evaluate();

  const auto expect_differences = [&](Values& tensor, const Sums& gradient) {
    constexpr double kStep = 1e-6;
    Values numeric;
    for (double& value : tensor) {
      const double original = value;
      value = original + kStep;
      const double above = evaluate().loss;
      value = original - kStep;
      numeric.push_back((above - evaluate().loss) / (2 * kStep));
      value = original;
    }
    EXPECT_TRUE(close(numeric, gradient, 1e-7));
  };
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    auto& tensors = layers[layer].tensors;
    const auto& gradients = analytic.gradients[layer];
    expect_differences(tensors.weight, gradients.weight);
    expect_differences(tensors.source_vector, gradients.source_vector);
    expect_differences(tensors.target_vector, gradients.target_vector);
    expect_differences(tensors.source_bias, gradients.source_bias);
    expect_differences(tensors.target_bias, gradients.target_bias);
    expect_differences(tensors.bias, gradients.bias);
  }
}

TEST(Reference, EqualsTheAllPairsForm) {
  constexpr std::size_t kChannels = 4;
  Random random = seeded(2);
  Edges edges;
  for (int pair = 0; std::cmp_less(pair, kNodes * kNodes); ++pair) {
    const auto [target, source] = std::div(pair, static_cast<int>(kNodes));
    if (source == target || random.below(4) == 0) edges.add(source, target);
  }
  const Values projected = random_values(random, kNodes * kChannels);
  const Values vector = random_values(random, 2 * kChannels);
  reference::Layer layer{.channels = kChannels,
                         .tensors = {.weight = Values(kChannels * kChannels),
                                     .source_vector = {vector.begin() + kChannels, vector.end()},
                                     .target_vector = {vector.begin(), vector.begin() + kChannels}}};
  for (std::size_t c = 0; c < kChannels; ++c) layer.tensors.weight[c * kChannels + c] = 1;
  EXPECT_TRUE(close(reference::evaluate({layer}, graph_of(edges), projected, std::vector<int>(kNodes)).logits,
                    reference::attend_all_pairs(graph_of(edges), projected, vector, layer.slope), 1e-13));
}

TEST(Comparison, FailsOnNaNAndOnSmallErrors) {
  EXPECT_FALSE(close({1, std::nan("")}, Values{1, 1}));
  EXPECT_FALSE(close({1, 1.0001}, Values{1, 1}));
  EXPECT_FALSE(close({1}, Values{1, 1}));
}

}  // namespace
}  // namespace flashgat::test
