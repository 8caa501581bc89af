// Whole training steps, against the reference given the same dropout masks.
#include "host/model/network.h"

#include <fmt/format.h>

#include "kernels/reference/network.h"
#include "tests/support/arrays.h"
#include "tests/support/backends.h"
#include "tests/support/graphs.h"
#include "tests/support/layers.h"

namespace flashgat::test {
namespace {

using Site = DropoutPlan::Site;

constexpr RandomClock kNow{.seed = 99, .step = 4};
constexpr float kSparse = 0.15F;
constexpr float kDense = 0.9F;
constexpr DropoutPlan kNoDropout{};
constexpr DropoutPlan kSharedMask{.rate = 0.4F};
constexpr DropoutPlan kPaperDropout{.rate = 0.4F, .mask_per_head = true, .on_values = true};

/// The factors of rows that are dropped as dense, padded rows: [nodes, copies, unpadded width].
Values row_factors(const Dropout& dropout, int num_nodes, HeadShape shape, int copies, int masks) {
  Values factors;
  for (int row = 0; row < num_nodes * copies; ++row) {
    for (int column = 0; column < shape.unpadded_width(); ++column) {
      const int element = row % masks * round_up(shape.width(), 8) + shape.padded_column(column);
      factors.push_back(dropout_factor(dropout, kNow, row / copies, element));
    }
  }
  return factors;
}

/// The factors of a sparse input: [nodes, heads, features].
Values entry_factors(const Dropout& dropout, const Features& features, int heads, int masks) {
  const std::size_t width = features.num_features();
  Values factors(features.num_nodes() * width * heads);
  for (int row = 0; row < features.num_nodes() * heads; ++row) {
    for (int at = features.pattern.offsets[row / heads]; at < features.pattern.offsets[row / heads + 1]; ++at) {
      factors[row * width + features.pattern.columns[at]] =
          masks > 1 ? dropout_factor(dropout, kNow, at, row % heads) : dropout_factor(dropout, kNow, at / 8, at % 8);
    }
  }
  return factors;
}

class Step {
 public:
  Step(Compute compute, const std::vector<LayerSpec>& layers, float density, DropoutPlan dropout, int num_nodes = 60)
      : compute_(compute),
        random_(seeded(layers.front().shape.width())),
        layout_({.num_inputs = 45, .layers = layers, .unit_rows = false}),
        task_(random_task(random_, num_nodes, 45, layout_.architecture().num_outputs(), density)),
        model_(initial_model(layout_.architecture(), Initialisation::kGlorotPerHead, 1)),
        sparse_(density == kSparse),
        dropout_(dropout.fitted_to(layout_.architecture())),
        labels_(num_nodes, -1) {
    for (int leaf = 0; leaf < 40; ++leaf) task_.edges.add(num_nodes - 1 - leaf, 0);
    task_.undirected = false;
    task_.edge_features = Matrix::filled(task_.edges.size(), layout_.architecture().num_edge_inputs());
    for (float& value : task_.edge_features.values) value = random_.symmetric(1);
    graph_ = std::make_unique<PreparedGraph>(compute.backend, task_, layout_.architecture());
    for (const int node : task_.split.train) labels_[node] = task_.labels[node];
    for (auto& tensors : model_.layers) {
      for (const Parameter bias : {kSourceBias, kTargetBias, kBias}) {
        for (float& value : tensors[bias]) value = random_.symmetric(0.5F);
      }
    }
  }

  void expect_reference_results(Precision precision = Precision::kFloat32) {
    precision_ = precision;
    const reference::Evaluation expected = evaluate_reference();
    const int depth = layout_.architecture().depth();
    expect_results(Neighbourhood::whole(graph_->edges(), depth), expected);
    SCOPED_TRACE("pruned");
    expect_results(Sampler(graph_->edges()).receptive_field(task_.split.train, depth), expected);
  }

 private:
  reference::Layer reference_layer(int index) const {
    const Architecture& architecture = layout_.architecture();
    const LayerSpec& spec = architecture.layers[index];
    reference::Layer layer = test::reference_layer(spec, model_.layers[index]);
    const auto draws = [&](Site site) { return dropout_.draws(&kNow, index, site); };
    const int heads = spec.shape.heads;
    const int masks = dropout_.mask_per_head ? heads : 1;
    layer.input_factors = index == 0 && sparse_ ? entry_factors(draws(Site::kInput), task_.features, heads, masks)
                                                : row_factors(draws(Site::kInput), task_.num_nodes(),
                                                              architecture.input_shape(index), heads, masks);
    layer.value_factors = row_factors(draws(Site::kValues), task_.num_nodes(), spec.shape, 1, 1);
    layer.edge_factors =
        row_factors(draws(Site::kAttention), static_cast<int>(graph_->edges().columns.size()), {1, heads}, 1, 1);
    return layer;
  }

  reference::Evaluation evaluate_reference() const {
    std::vector<reference::Layer> layers(layout_.architecture().depth());
    for (std::size_t index = 0; index < layers.size(); ++index)
      layers[index] = reference_layer(static_cast<int>(index));
    const HostCsr& pattern = task_.features.pattern;
    const std::size_t width = pattern.num_columns;
    Values features(task_.num_nodes() * width);
    for (int node = 0; node < task_.num_nodes(); ++node) {
      for (int at = pattern.offsets[node]; at < pattern.offsets[node + 1]; ++at)
        features[node * width + pattern.columns[at]] = task_.features.values[at];
    }
    if (task_.edge_features.num_columns == 0) {
      return reference::evaluate(
          layers, reference_graph(compute_.backend, upload_csr(compute_.backend, graph_->edges()).view()), features,
          labels_);
    }
    // From the edges as given, so that the reference adds and fills the loops itself.
    for (reference::Layer& layer : layers) {
      layer.self_loops = true;
      layer.edge_factors.clear();
    }
    const std::size_t num_nodes = task_.num_nodes();
    return reference::evaluate(layers, {num_nodes, num_nodes, task_.edges.sources, task_.edges.targets}, features,
                               labels_, {task_.edge_features.values.begin(), task_.edge_features.values.end()});
  }

  void expect_results(const Neighbourhood& field, const reference::Evaluation& expected) {
    Backend& backend = compute_.backend;
    const Architecture& architecture = layout_.architecture();
    const HeadShape output = architecture.layers.back().output_shape();
    const int num_rows = field.reached.front();
    std::vector<int> labels;
    Values logits;
    for (const int node : field.outputs()) {
      labels.push_back(labels_[node]);
      std::copy_n(row_of(expected.logits.data(), node, output.channels), output.channels, std::back_inserter(logits));
    }

    const bool mask_per_head = dropout_.input_masks(0, architecture.layers[0].shape) > 1;
    const PassData pass(backend, graph_->gather(field, Mode::kTraining, mask_per_head), Mode::kTraining);
    ASSERT_EQ(std::holds_alternative<SparseInput>(pass.input), sparse_);
    const Buffer<float> parameters = backend.upload(layout_.pack(model_));
    const Buffer<float> gradients = backend.zeros<float>(layout_.size());
    const Buffer<RandomClock> clock = backend.upload(std::vector{kNow});
    const Buffer<int> row_labels = backend.upload(labels);
    const Buffer<Metrics> metrics = backend.zeros<Metrics>(1);
    Network network(compute_, layout_, parameters.data(), pass, Arena(backend), precision_,
                    {gradients.data(), dropout_, clock.data()});
    for (int repeat = 0; repeat < 2; ++repeat) {  // Nothing may be left over from the step before.
      network.forward();
      backend.classify({num_rows, static_cast<int>(task_.split.train.size()), output, network.logits(),
                        row_labels.data(), metrics.data(), network.logit_gradients()});
      network.backward();
    }

    const double tolerance = reference::tolerance(precision_);
    EXPECT_TRUE(close(read_rows(backend, network.logits(), num_rows, output), logits, tolerance));
    EXPECT_NEAR(backend.download(metrics)[0].loss, expected.loss, tolerance * expected.loss);
    const HostModel actual = layout_.unpack(backend.download(gradients));
    EXPECT_EQ(layout_.pack(actual), backend.download(gradients)) << "padding has a gradient";
    for (int layer = 0; layer < architecture.depth(); ++layer) {
      SCOPED_TRACE(fmt::format("layer {}", layer));
      expect_gradients(architecture.layers[layer], actual.layers[layer], expected.gradients[layer], tolerance);
    }
  }

  Compute compute_;
  Random random_;
  ParameterLayout layout_;
  LabelledGraph task_;
  HostModel model_;
  bool sparse_;
  DropoutPlan dropout_;
  Precision precision_ = Precision::kFloat32;
  std::vector<int> labels_;
  std::unique_ptr<PreparedGraph> graph_;
};

LayerSpec hidden(int heads, int channels) { return {{heads, channels}, false, Activation::kElu, true, true}; }
LayerSpec averaged(int heads, int channels, Activation activation = Activation::kNone) {
  return {{heads, channels}, true, activation, true, true};
}

FLASHGAT_BACKEND_SUITE(NetworkTest);

TEST_P(NetworkTest, MatchesTheReferenceForEachInputAndDropout) {
  for (const float density : {kSparse, kDense}) {
    for (const DropoutPlan& dropout : {kNoDropout, kSharedMask, kPaperDropout}) {
      SCOPED_TRACE(fmt::format("density {}, dropout {}, per head {}", density, dropout.rate, dropout.mask_per_head));
      Step({backend(), blas()}, {hidden(8, 8), averaged(1, 7)}, density, dropout).expect_reference_results();
      Step({backend(), blas()}, {hidden(3, 3), averaged(8, 3)}, density, dropout).expect_reference_results();
    }
  }
}

TEST_P(NetworkTest, MatchesTheReferenceForWideDeepAndBareStacks) {
  const LayerSpec bare{{1, 4}, true, Activation::kElu, false, false};
  const std::vector<std::vector<LayerSpec>> stacks{
      {bare},
      {hidden(1, 1), averaged(2, 2)},
      {hidden(4, 8), averaged(1, 7)},
      {hidden(4, 32), averaged(6, 121)},
      {hidden(3, 250), bare},
      {averaged(3, 250, Activation::kElu), averaged(1, 41)},
      {hidden(33, 2), hidden(11, 12), averaged(5, 9, Activation::kElu), averaged(35, 3)}};
  for (const std::vector<LayerSpec>& stack : stacks) {
    SCOPED_TRACE(Architecture{.layers = stack}.summary());
    Step({backend(), blas()}, stack, kSparse, kPaperDropout, 130).expect_reference_results();
    Step({backend(), blas()}, stack, kDense, kSharedMask, 130).expect_reference_results();
  }
}

TEST_P(NetworkTest, MatchesTheReferenceWithGatV2ResidualsAndRelu) {
  const auto varied = [](LayerSpec layer, LayerKind kind, bool residual, bool separate_targets) {
    layer.kind = kind;
    layer.score_bias = kind == LayerKind::kGat;
    layer.residual = residual;
    layer.separate_targets = separate_targets;
    if (separate_targets && layer.activation == Activation::kElu) layer.activation = Activation::kRelu;
    return layer;
  };
  for (int bits = 1; bits < 16; ++bits) {
    const LayerKind kind = (bits & 1) != 0 ? LayerKind::kGatV2 : LayerKind::kGat;
    const std::vector stack{varied(hidden(3, 5), kind, (bits & 2) != 0, (bits & 4) != 0),
                            varied(averaged(2, 7), kind, (bits & 2) != 0, (bits & 4) != 0)};
    SCOPED_TRACE(bits);
    Step({backend(), blas()}, stack, (bits & 8) != 0 ? kSparse : kDense, kPaperDropout).expect_reference_results();
  }
}

TEST_P(NetworkTest, MatchesTheReferenceWithEdgeFeatures) {
  for (const auto& [kind, fill] :
       {std::pair(LayerKind::kGat, Fill::kMean), {LayerKind::kGatV2, Fill::kMax}, {LayerKind::kGat, Fill::kConstant}}) {
    std::vector stack{hidden(4, 5), averaged(2, 3)};
    for (LayerSpec& layer : stack) {
      layer.kind = kind;
      layer.score_bias = false;
      layer.residual = true;
      layer.edge_inputs = 3;
      layer.fill = fill;
      layer.fill_value = 0.5F;
    }
    Step({backend(), blas()}, stack, kDense, {.rate = 0.4F, .on_attention = false}).expect_reference_results();
  }
}

TEST_P(NetworkTest, StaysCloseInHalfPrecision) {
  for (const Precision precision : {Precision::kBfloat16, Precision::kFloat16}) {
    Step({backend(), blas()}, {hidden(8, 8), averaged(1, 7)}, kSparse, kNoDropout).expect_reference_results(precision);
    Step({backend(), blas()}, {hidden(3, 3), averaged(6, 121)}, kDense, kPaperDropout)
        .expect_reference_results(precision);
    Step({backend(), blas()}, {hidden(3, 250), averaged(1, 3)}, kSparse, kPaperDropout)
        .expect_reference_results(precision);
  }
}

TEST_P(NetworkTest, MatchesTheReferenceWhereSumsSpanManyBlocks) {
  Step({backend(), blas()}, {hidden(8, 8), averaged(2, 7)}, kSparse, kPaperDropout, 2500).expect_reference_results();
}

}  // namespace
}  // namespace flashgat::test
