#include "host/model/layer.h"

#include "bench/cases/case.h"
#include "bench/cases/sample.h"
#include "kernels/reference/network.h"

namespace flashgat::bench {
namespace {

constexpr HeadShape kInputShape{1, kLayerInputs};

/// From [rows, padded width] to [unpadded width, rows], as the reference has its tensors.
reference::Values read_tensor(Backend& backend, const float* tensor, int rows, HeadShape shape) {
  const std::vector<float> padded = backend.read(tensor, static_cast<std::size_t>(rows) * shape.width());
  reference::Values values;
  for (int column = 0; column < shape.unpadded_width(); ++column) {
    for (int row = 0; row < rows; ++row)
      values.push_back(row_of(padded.data(), row, shape.width())[shape.padded_column(column)]);
  }
  return values;
}

/// Takes the sampled targets' outputs as logits of class 0, which gives the reference a loss to differentiate.
void check(Backend& backend, const BenchGraph& graph, Layer& layer, const Layer::Spec& spec, const float* input) {
  const Sample sample(backend, graph);
  const HeadShape shape = spec.layer.shape;
  const auto tensor = [&](Parameter parameter) {
    return read_tensor(backend, spec.parameters[parameter], parameter == kWeight ? kLayerInputs : 1, shape);
  };
  std::vector<int> labels(sample.num_targets(), 0);
  labels.resize(sample.num_nodes(), -1);
  const reference::Evaluation expected = reference::evaluate(
      {{.heads = static_cast<std::size_t>(shape.heads),
        .channels = static_cast<std::size_t>(shape.channels),
        .slope = spec.slope,
        .tensors = {tensor(kWeight), tensor(kSourceVector), tensor(kTargetVector), {}, {}, tensor(kBias)}}},
      sample.graph(), sample.rows(input, kInputShape, sample.num_nodes()), labels);

  layer.forward();
  require_close("the output", sample.rows(layer.output(), shape, sample.num_targets()),
                reference::as_sums(expected.logits), spec.precision);
  sample.write_targets(layer.output_gradients(), shape, expected.logit_gradients);
  layer.backward();
  require_close("the weight's gradient", read_tensor(backend, spec.gradients[kWeight], kLayerInputs, shape),
                expected.gradients[0].weight, spec.precision);
  require_close("the source vector's gradient", read_tensor(backend, spec.gradients[kSourceVector], 1, shape),
                expected.gradients[0].source_vector, spec.precision);
}

}  // namespace

Case layer_case(const Setting& setting) {
  Backend& backend = setting.context.backend;
  const BenchGraph& graph = setting.graph;
  const HeadShape shape = setting.shape;
  Case result{.edges = static_cast<double>(graph.num_edges()),
              .bytes = 2 * pass_bytes(graph, shape, setting.precision)};

  Layer::Spec spec{.layer = {.shape = shape},
                   .precision = setting.precision,
                   .block = {graph.incoming.view(), graph.outgoing.view()}};
  for (const Parameter parameter : {kWeight, kSourceVector, kTargetVector, kBias}) {
    const std::size_t rows = parameter == kWeight ? kLayerInputs : 1;
    spec.parameters[parameter] = result.hold(backend.zeros<float>(rows * shape.width())).data();
    spec.gradients[parameter] = result.hold(backend.zeros<float>(rows * shape.width())).data();
    fill_random(backend, spec.parameters[parameter], rows, shape, 0.1F + 0.02F * static_cast<float>(parameter));
  }
  const Input& input =
      result.hold(Input(DenseInput{backend.zeros<float>(static_cast<std::size_t>(graph.num_nodes()) * kLayerInputs)}));
  float* features = std::get<DenseInput>(input).rows.data();
  fill_random(backend, features, graph.num_nodes(), kInputShape);
  const Projection::Spec projection{graph.num_nodes(),      kInputShape, shape, {}, spec.parameters[kWeight],
                                    spec.gradients[kWeight]};
  Layer& layer = result.hold(Layer(backend, spec, project_features(setting.context, projection, input)));
  check(backend, graph, layer, spec, features);

  fill_random(backend, layer.output_gradients(), graph.num_nodes(), shape);
  result.replay(backend, [&layer] {
    layer.forward();
    layer.backward();
  });
  return result;
}

}  // namespace flashgat::bench
