#include "bench/cases/raw_graph.h"

namespace flashgat::bench {
namespace {

/// With output gradients on the sampled targets alone, the sample determines the parameters' gradients.
void check(const Setting& setting, const RawGraph& raw, const Layer& layer, const Graph& graph, const LayerCall& call,
           const LayerCallGradients& gradients, const Memory& output_gradients) {
  Context& context = setting.context;
  const Sample sample(setting.compute.backend, setting.graph);
  const int width = setting.shape.unpadded_width();
  const LayerSpec spec{.shape = setting.shape, .kind = static_cast<LayerKind>(setting.attention)};
  const reference::Layer tensors = reference_layer(spec, layer.state(context), "");
  const reference::LayerPass expected = raw.reference_pass(tensors, sample, raw.features(), kLayerInputs);
  layer.forward(context, graph, call);
  require_close("the output", sample.plain_rows(static_cast<float*>(call.output.data), width, sample.num_targets()),
                reference::as_sums(expected.output()), setting.precision);

  setting.compute.backend.clear(output_gradients.as<char>(), output_gradients.bytes);
  sample.write_plain_targets(output_gradients.as<float>(), width,
                             {expected.output().rbegin(), expected.output().rend()});
  layer.backward(context, graph, call, gradients);
  reference::LayerTensors<reference::Sums> sums;
  expected.backward(sample.plain_rows(output_gradients.as<float>(), width, sample.num_nodes()), {}, sums);
  const reference::Layer actual = reference_layer(spec, layer.state(context, gradients.parameters), "");
  require_close("the weight's gradient", actual.tensors.weight, sums.weight, setting.precision);
  require_close("the source vector's gradient", actual.tensors.source_vector, sums.source_vector, setting.precision);
  require_close("the edge weight's gradient", actual.tensors.edge_weight, sums.edge_weight, setting.precision);
}

}  // namespace

Case layer_case(const Setting& setting) {
  Context& context = setting.context;
  Backend& backend = setting.compute.backend;
  const HeadShape shape = setting.shape;
  Case result{.edges = static_cast<double>(setting.graph.num_edges()),
              .bytes = 2 * pass_bytes(setting.graph, shape, setting.precision),
              .plans_itself = true};
  RawGraph& raw = result.hold(RawGraph(setting));
  const Edges& edges = raw.edges();
  const GraphOptions options{.backward = true, .edge_ids = setting.edge_features != 0};
  context.set_workspace(context.allocate(plan_needs(context, edges, options).workspace));
  const Graph& graph = result.hold(plan(context, edges, options));
  context.check();
  context.set_workspace({});
  raw.release_edges();
  backend.memory_use().peak = backend.memory_use().live.load();

  const Layer& layer = result.hold(Layer(context, {.inputs = kLayerInputs,
                                                   .channels = shape.channels,
                                                   .heads = shape.heads,
                                                   .attention = setting.attention,
                                                   .edge_width = setting.edge_features,
                                                   .precision = setting.precision}));
  const auto table = [&] {
    return result.hold(random_table(context, backend, edges.num_nodes, shape.unpadded_width()));
  };
  LayerCall call{.inputs = {.features = raw.features(), .edge_features = raw.edge_features()},
                 .output = table().as<float>(),
                 .training = true};
  const Memory output_gradients = table();
  const LayerCallGradients gradients{
      .output = output_gradients.as<float>(),
      .parameters = result.hold(context.allocate(layer.parameters().size_bytes())).as<float>()};
  const MemoryNeeds needs = layer.backward_needs(context, graph, call, gradients);
  call.saved = context.allocate(needs.kept);
  context.set_workspace(
      context.allocate(std::max(needs.workspace, layer.forward_needs(context, graph, call).workspace)));
  check(setting, raw, layer, graph, call, gradients, output_gradients);

  fill_random(backend, output_gradients.as<float>(), output_gradients.bytes / (8 * sizeof(float)), {1, 8});
  result.replay(backend, [&context, &layer, &graph, call, gradients] {
    layer.forward(context, graph, call);
    layer.backward(context, graph, call, gradients);
  });
  return result;
}

}  // namespace flashgat::bench
