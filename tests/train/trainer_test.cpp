#include "host/train/experiment.h"
#include "host/train/memory_plan.h"
#include "tests/support/arrays.h"
#include "tests/support/backends.h"
#include "tests/support/files.h"
#include "tests/support/graphs.h"

namespace flashgat::test {
namespace {

FLASHGAT_BACKEND_SUITE(TrainerTest);

const LabelledGraph& small_task() {
  static const LabelledGraph task = [] {
    Random random = seeded(1);
    return random_task(random, 150, 60, 3, 0.2F);
  }();
  return task;
}

Recipe quick(std::string_view name, int epochs) {
  Recipe recipe = named_recipe(name, small_task());
  recipe.hidden_layers = {{2, 4}};
  recipe.max_epochs = epochs;
  recipe.learning_rate = 0.05F;
  recipe.dropout.rate = 0.2F;
  return recipe;
}

Experiment train(Backend& backend, const Recipe& recipe, const ExperimentSpec& spec = {}, bool prune = true,
                 const LabelledGraph& task = small_task()) {
  return run_experiment(backend, Problem(backend, task, recipe.architecture(task), recipe, prune), spec);
}

/// Directed, with edge features, and with two targets that follow from the class.
LabelledGraph varied_task(LabelKind kind) {
  Random random = seeded(2);
  LabelledGraph task = random_task(random, 150, 12, 3, 0.9F);
  task.undirected = false;
  task.edge_features = Matrix::filled(task.edges.size(), 2);
  for (float& value : task.edge_features.values) value = 50 + random.symmetric(20);
  task.label_kind = kind;
  if (kind == LabelKind::kMulticlass) return task;
  task.class_names = {"a", "b"};
  task.targets.num_columns = 2;
  const float unit = kind == LabelKind::kRegression ? 1000 : 1;
  for (int node = 0; node < task.num_nodes(); ++node) {
    task.targets.values.push_back(task.labels[node] == 0 ? unit : 0);
    task.targets.values.push_back(node % 7 == 0 ? NAN : task.labels[node] != 1 ? unit : 0);
  }
  return task;
}

Recipe general(const LabelledGraph& task, int epochs, std::vector<int> fanouts = {}, int batch_size = 0) {
  Recipe recipe = named_recipe("general", task);
  recipe.hidden_layers = {{2, 4}};
  recipe.learning_rate = 0.05F;
  recipe.max_epochs = epochs;
  recipe.fanouts = std::move(fanouts);
  recipe.batch_size = batch_size;
  return recipe;
}

Values losses(const Run& run) {
  Values values;
  for (const EpochMetrics& epoch : run.history) values.insert(values.end(), {epoch.train.loss, epoch.validation.loss});
  return values;
}

TEST_P(TrainerTest, LearnsWithEachRecipe) {
  for (const std::string_view name : kRecipeNames) {
    EXPECT_GT(train(backend(), quick(name, 40)).runs[0].test.accuracy, 0.75) << name;
  }
}

TEST_P(TrainerTest, StopsAfterItsPatienceAndKeepsTheBestEpoch) {
  Recipe recipe = quick("pyg", 1000);
  recipe.stopping.patience = 70;  // Longer than a batch, and than the ring of metrics.
  recipe.weight_decay = 0;
  const Experiment experiment = train(backend(), recipe);
  const flashgat::Run& run = experiment.runs[0];
  const auto best =
      std::ranges::min_element(run.history, {}, [](const EpochMetrics& epoch) { return epoch.validation.loss; });
  EXPECT_EQ(run.kept_epoch, best - run.history.begin() + 1);
  EXPECT_EQ(std::ssize(run.history), run.kept_epoch + 70);
  EXPECT_EQ(run.validation.loss, best->validation.loss);

  const Experiment again = train(backend(), quick("pyg", 0), {.initial = &experiment.best_model});
  EXPECT_EQ(again.runs[0].test.loss, run.test.loss);
  EXPECT_EQ(again.best_model.layers, experiment.best_model.layers);
}

TEST_P(TrainerTest, PruningChangesOnlyTheRounding) {
  for (const bool validate_while_training : {false, true}) {
    Recipe recipe = quick("paper", 10);
    recipe.validate_while_training = validate_while_training;
    const flashgat::Run pruned = train(backend(), recipe).runs[0];
    const flashgat::Run whole = train(backend(), recipe, {}, false).runs[0];
    EXPECT_TRUE(close(losses(pruned), losses(whole)));
    EXPECT_NEAR(pruned.test.loss, whole.test.loss, 1e-5);
  }
}

TEST_P(TrainerTest, FollowsTheCpuUnderDropout) {
  EXPECT_TRUE(close(losses(train(backend(), quick("paper", 10)).runs[0]),
                    losses(train(*make_cpu_backend(1), quick("paper", 10)).runs[0])));
}

TEST_P(TrainerTest, GivesASeedTheSameRunBesideOthers) {
  const Experiment together = train(backend(), quick("paper", 4), {.first_seed = 7, .num_runs = 10});
  EXPECT_GT(together.side_by_side, 1);
  EXPECT_NE(losses(together.runs[0]), losses(together.runs[1]));
  EXPECT_EQ(losses(together.runs[9]), losses(train(backend(), quick("paper", 4), {.first_seed = 16}).runs[0]));
  const flashgat::Run& best = together.runs[together.best_run];
  for (const flashgat::Run& run : together.runs) EXPECT_GE(best.validation.accuracy, run.validation.accuracy);
  EXPECT_EQ(together.best_model.layers,
            train(backend(), quick("paper", 4), {.first_seed = best.seed}).best_model.layers);
}

TEST_P(TrainerTest, LearnsLabelsAndNumbers) {
  const LabelledGraph flags = varied_task(LabelKind::kMultilabel);
  EXPECT_GT(train(backend(), general(flags, 25), {}, true, flags).runs[0].test.f1, 0.8);
  const LabelledGraph numbers = varied_task(LabelKind::kRegression);
  const float rmse = train(backend(), general(numbers, 25), {}, true, numbers).runs[0].test.rmse;
  EXPECT_LT(rmse, 400);  // Predicting the mean gives 471.
  EXPECT_GT(rmse, 10) << "it is not in the targets' units";
}

TEST_P(TrainerTest, KeepsTheEpochWithTheBestChosenMetric) {
  for (const Metric metric : {Metric::kF1, Metric::kRocAuc}) {
    Recipe recipe = quick("general", 100);
    recipe.stop_on(metric);
    recipe.stopping.patience = 4;
    const flashgat::Run run = train(backend(), recipe).runs[0];
    EXPECT_EQ(run.validation[metric], std::ranges::max(run.history, {}, &EpochMetrics::score).score);
    EXPECT_LE(std::ssize(run.history), run.kept_epoch + 4);
  }
}

TEST_P(TrainerTest, SamplingEveryNeighbourEqualsFullBatchTraining) {
  const LabelledGraph varied = varied_task(LabelKind::kMultilabel);
  for (const auto& [task, whole] : {std::pair(&small_task(), quick("paper", 6)), {&varied, general(varied, 6)}}) {
    const Experiment expected = train(backend(), whole, {}, true, *task);
    for (const int fanout : {kAllNeighbours, 1000}) {
      Recipe recipe = whole;
      recipe.fanouts = {fanout, fanout};
      recipe.batch_size = 1000;
      const Experiment sampled = train(backend(), recipe, {}, true, *task);
      EXPECT_TRUE(close(losses(sampled.runs[0]), losses(expected.runs[0])));
      EXPECT_NEAR(sampled.runs[0].test.loss, expected.runs[0].test.loss, 1e-5);
      if (fanout == kAllNeighbours) {
        EXPECT_EQ(sampled.best_model.layers, expected.best_model.layers);
      }
    }
  }
}

TEST_P(TrainerTest, LearnsFromSamplesAsTheCpuDoes) {
  const Recipe recipe = general(small_task(), 6, {2, 1}, 10);
  const flashgat::Run run = train(backend(), recipe).runs[0];
  EXPECT_GT(run.test.accuracy, 0.75);
  EXPECT_TRUE(close(losses(run), losses(train(*make_cpu_backend(1), recipe).runs[0]), 1e-4));
}

TEST_P(TrainerTest, LeavesConstantAttentionAtZero) {
  Recipe recipe = quick("paper", 5);
  recipe.constant_attention = true;
  const Experiment experiment = train(backend(), recipe);
  EXPECT_LT(experiment.runs[0].history.back().validation.loss, experiment.runs[0].history.front().validation.loss);
  for (const auto& tensors : experiment.best_model.layers) {
    for (const Parameter vector : {kSourceVector, kTargetVector}) EXPECT_THAT(tensors[vector], testing::Each(0));
  }
}

TEST_P(TrainerTest, ResumesFromEachInterruptionToTheSameWeights) {
  const TemporaryFolder folder;
  const LabelledGraph task = varied_task(LabelKind::kMultilabel);
  Recipe on_device = general(task, backend().replays_per_batch() + 3);
  on_device.stopping.patience = 100;
  on_device.stop_on(Metric::kLoss);
  for (const Recipe& recipe : {on_device, general(task, 3), general(task, 2, {2, 2}, 11)}) {
    const Problem problem(backend(), task, recipe.architecture(task), recipe, true);
    ExperimentSpec spec{.first_seed = 5, .num_runs = 2};
    const Experiment unbroken = run_experiment(backend(), problem, spec);
    spec.on_checkpoint = [&](const Checkpoint& checkpoint) {
      save_checkpoint(checkpoint, "print", folder / "checkpoint");
    };
    spec.is_interrupted = [] { return true; };
    Experiment resumed;
    int interruptions = 0;
    for (; (resumed = run_experiment(backend(), problem, spec)).interrupted; ++interruptions)
      spec.resumed = load_checkpoint(folder / "checkpoint", "print", problem.layout().size());
    EXPECT_GE(interruptions, 2);
    EXPECT_EQ(resumed.best_model.layers, unbroken.best_model.layers);
    EXPECT_EQ(resumed.test_outputs.values, unbroken.test_outputs.values);
    for (const int run : {0, 1}) EXPECT_EQ(losses(resumed.runs[run]), losses(unbroken.runs[run]));
  }
  EXPECT_THAT(error_of([&] { load_checkpoint(folder / "checkpoint", "other", 0); }),
              testing::HasSubstr("other data or settings"));
}

TEST_P(TrainerTest, TakesAboutTheMemoryThatItPlanned) {
  Random random = seeded(3);
  const LabelledGraph task = random_task(random, 3000, 40, 3, 0.9F);
  const Recipe recipe = general(task, 1);
  const Problem problem(backend(), task, recipe.architecture(task), recipe, true);
  const Trainer trainer(backend(), problem);
  const auto library = static_cast<double>(blas_bytes(device()));
  const double taken = static_cast<double>(backend().memory_use().live) - library;
  EXPECT_NEAR((static_cast<double>(training_bytes(backend(), problem.graph(), recipe)) - library) / taken, 1.2, 0.25);
}

TEST_P(TrainerTest, ReportsDivergence) {
  Recipe recipe = quick("pyg", 20);
  recipe.learning_rate = 1e30F;
  EXPECT_THAT(error_of([&] { train(backend(), recipe, {.num_runs = 2}); }), testing::HasSubstr("diverged"));
}

}  // namespace
}  // namespace flashgat::test
