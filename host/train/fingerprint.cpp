#include "host/train/fingerprint.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace flashgat {
namespace {

class Digest {
 public:
  template <class... Values>
  void add(const Values&... values) {
    (add_one(values), ...);
  }
  std::string text() const { return fmt::format("{:016x}", hash_); }

 private:
  template <class T>
  void add_one(const std::vector<T>& values) {
    hash_ = XXH3_64bits_withSeed(values.data(), values.size() * sizeof(T), hash_);
  }
  template <class T>
    requires std::is_scalar_v<T>
  void add_one(T value) {
    add_one(std::vector{static_cast<double>(value)});
  }

  XXH64_hash_t hash_ = 0;
};

}  // namespace

std::string fingerprint_of(const Problem& problem, std::uint64_t first_seed, int num_runs, const HostModel* initial) {
  const LabelledGraph& data = problem.graph().data();
  const Architecture& architecture = problem.layout().architecture();
  const Recipe& recipe = problem.recipe();
  Digest digest;
  // A single run needs its first weights no more, and they may have been replaced by its best so far.
  digest.add(std::vector{first_seed}, num_runs,
             initial != nullptr && num_runs > 1 ? problem.layout().pack(*initial) : std::vector<float>());
  digest.add(data.features.pattern.offsets, data.features.pattern.columns, data.features.values, data.edges.sources,
             data.edges.targets, data.edge_features.values, data.undirected, data.graph_ids, data.label_kind,
             data.labels, data.targets.values, data.split.train, data.split.validation, data.split.test);
  digest.add(architecture.self_loops, architecture.unit_rows, architecture.input_scaling.scale,
             architecture.edge_scaling.scale);
  for (const LayerSpec& layer : architecture.layers) {
    digest.add(layer.shape.heads, layer.shape.channels, layer.activation, layer.bias, layer.score_bias, layer.kind,
               layer.slope, layer.residual, layer.separate_targets, layer.constant_attention);
  }
  const DropoutPlan& dropout = recipe.dropout;
  digest.add(recipe.initialisation, dropout.rate, dropout.input_rate(0), dropout.mask_per_head, dropout.on_values,
             dropout.on_attention, recipe.learning_rate, recipe.weight_decay, recipe.class_weights,
             recipe.stopping.rule, recipe.watched, recipe.precision, recipe.validate_while_training, recipe.batch_size,
             recipe.fanouts);
  return digest.text();
}

}  // namespace flashgat
