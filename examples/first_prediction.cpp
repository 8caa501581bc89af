// first_prediction MODEL
#include <flashgat/flashgat.h>

#include <cstdio>
#include <vector>

int main(int count, char** arguments) try {
  flashgat::Context context;
  const auto model = flashgat::Model::load(context, count > 1 ? arguments[1] : "model.safetensors");
  const std::vector<int> sources{0, 1, 2};
  const std::vector<int> targets{1, 2, 0};
  const std::vector<float> features(3 * model.num_features(), 1);
  std::vector<float> logits(3 * model.num_outputs());
  model.predict(context, {.edges = {sources.data(), targets.data(), /*num_edges=*/3, /*num_nodes=*/3},
                          .features = features.data(),
                          .logits = logits.data()});
  std::printf("%f\n", logits[0]);
} catch (const flashgat::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
