#include "host/train/memory_plan.h"

#include "flashgat/error.h"
#include "host/model/footprint.h"
#include "host/model/layerwise.h"
#include "host/train/batches.h"

namespace flashgat {
namespace {

/// The parameters, those that are kept, the gradients and Adam's two moments.
constexpr std::size_t kParameterCopies = 5;
constexpr int kBatchesMeasured = 4;

class MemoryPlan {
 public:
  MemoryPlan(Backend& backend, const PreparedGraph& graph, const Recipe& recipe)
      : backend_(backend), graph_(graph), recipe_(recipe), layout_(graph.architecture()) {}

  std::size_t fixed() const {
    return kParameterCopies * sizeof(float) * layout_.size() + blas_bytes(backend_.device());
  }

  /// Needs no search of the graph.
  std::size_t unpruned() const {
    const BlockSize all{graph_.num_nodes(), graph_.num_nodes(), static_cast<int>(graph_.edges().columns.size())};
    const std::vector sizes(graph_.architecture().depth(), all);
    return fixed() + bytes(sizes, Mode::kTraining) + bytes(sizes, Mode::kInference);
  }

  std::size_t pruned() const {
    Sampler sampler(graph_.edges());
    const auto field_bytes = [&](const std::vector<int>& nodes, Mode mode) {
      return bytes(block_sizes(sampler.receptive_field(nodes, graph_.architecture().depth())), mode);
    };
    const Split& split = graph_.data().split;
    const std::size_t step =
        recipe_.batch_size != 0 ? largest_batch(sampler) : field_bytes(split.train, Mode::kTraining);
    if (!recipe_.samples(graph_.data()))
      return fixed() + step + field_bytes(split.validation, Mode::kInference) +
             field_bytes(split.test, Mode::kInference);
    const std::size_t logits = sizeof(float) * 2 * (split.validation.size() + split.test.size()) *
                               graph_.architecture().layers.back().output_shape().width();
    return fixed() + logits +
           std::max(step, recycled(Layerwise::block_bytes(backend_, graph_, layout_, recipe_.precision)));
  }

 private:
  static std::size_t recycled(std::size_t bytes) {
    return static_cast<std::size_t>(Recycler::kHeadroom * static_cast<double>(bytes));
  }

  std::size_t bytes(const std::vector<BlockSize>& sizes, Mode mode) const {
    return pass_bytes(
        backend_, graph_, layout_, sizes, recipe_.precision,
        mode == Mode::kTraining ? std::optional(recipe_.dropout.fitted_to(graph_.architecture())) : std::nullopt);
  }

  std::size_t largest_batch(Sampler& sampler) const {
    Batches batches(graph_, recipe_);
    std::size_t largest = 0;
    for (int step = 0; step < std::min(kBatchesMeasured, batches.per_epoch()); ++step) {
      const Neighbourhood field = batches.field(sampler, {0, static_cast<std::uint32_t>(step)});
      largest = std::max(largest, bytes(block_sizes(field), Mode::kTraining));
    }
    return recycled(largest);
  }

  Backend& backend_;
  const PreparedGraph& graph_;
  const Recipe& recipe_;
  ParameterLayout layout_;
};

}  // namespace

std::size_t training_bytes(Backend& backend, const PreparedGraph& graph, const Recipe& recipe, bool prune) {
  const MemoryPlan plan(backend, graph, recipe);
  return prune ? plan.pruned() : plan.unpruned();
}

std::optional<Recipe> sampled_to_fit(Backend& backend, const PreparedGraph& graph, Recipe recipe) {
  constexpr int kUsualFanout = 10;
  const std::size_t fixed = MemoryPlan(backend, graph, recipe).fixed();
  const std::size_t available = backend.memory().available;
  if (fixed > available) return std::nullopt;
  const bool has_own = !recipe.fanouts.empty();
  recipe.fanouts.resize(graph.architecture().depth(), kUsualFanout);
  if (!has_own) recipe.batch_size = Recipe::kSampledBatchSize;
  // With room to spare, since later batches may be larger.
  while (training_bytes(backend, graph, recipe) > fixed + (available - fixed) / 10 * 8) {
    int& widest =
        *std::ranges::max_element(recipe.fanouts, {}, [](int fanout) { return static_cast<unsigned>(fanout); });
    if (widest == kAllNeighbours || widest > kUsualFanout) {
      widest = kUsualFanout;
    } else if (recipe.batch_size > 32) {
      recipe.batch_size /= 2;
    } else if (widest > 2) {
      widest /= 2;
    } else {
      return std::nullopt;
    }
  }
  return recipe;
}

void require_room_to_train(Backend& backend, const PreparedGraph& graph, const Recipe& recipe, bool prune) {
  const std::size_t available = backend.memory().available;
  const auto require = [&](std::size_t bytes) {
    if (bytes > available) throw OutOfMemory(backend.device() == Device::kCuda ? "GPU" : "host", bytes, available);
  };
  const MemoryPlan plan(backend, graph, recipe);
  require(plan.fixed());
  // No pruned pass is larger than the whole one, and there are at most twice as many.
  if (2 * plan.unpruned() > available) require(prune ? plan.pruned() : plan.unpruned());
}

}  // namespace flashgat
