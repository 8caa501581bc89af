// Fits one GATv2 layer on the CPU by gradient descent, until each node's output is 1.
#include <flashgat/layer.h>

#include <cstdio>
#include <vector>

int main() try {
  flashgat::Context context;
  const std::vector<int> sources{0, 1, 2};
  const std::vector<int> targets{1, 2, 0};
  const std::vector<float> features{1, 0, 0, 1, 1, 1};
  std::vector<float> output(3);
  const flashgat::Graph graph = flashgat::plan(context, {sources.data(), targets.data(), 3, 3}, {.backward = true});
  const flashgat::Layer layer(context, {.inputs = 2, .channels = 1, .attention = flashgat::AttentionKind::kGatV2});
  flashgat::LayerCall call{.inputs = {.features = features.data()}, .output = output.data(), .training = true};
  call.saved = context.allocate(layer.forward_needs(context, graph, call).kept);
  const flashgat::Memory gradients = context.allocate(layer.parameters().size_bytes());

  for (int step = 0; step < 5000; ++step) {
    layer.forward(context, graph, call);
    const std::vector<float> errors{output[0] - 1, output[1] - 1, output[2] - 1};
    layer.backward(context, graph, call, {.output = errors.data(), .parameters = gradients.as<float>()});
    const float* gradient = gradients.as<float>();
    for (float& parameter : layer.parameters()) parameter -= 0.1F * *gradient++;
  }
  std::printf("%.2f %.2f %.2f\n", output[0], output[1], output[2]);
} catch (const flashgat::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
