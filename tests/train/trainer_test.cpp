#include "host/train/experiment.h"
#include "tests/support/arrays.h"
#include "tests/support/backends.h"
#include "tests/support/files.h"
#include "tests/support/graphs.h"

namespace flashgat::test {
namespace {

FLASHGAT_BACKEND_SUITE(TrainerTest);

Recipe quick(std::string_view name, int epochs) {
  Recipe recipe = named_recipe(name, "");
  recipe.hidden_layers = {{2, 4}};
  recipe.max_epochs = epochs;
  recipe.learning_rate = 0.05F;
  recipe.dropout.rate = 0.2F;
  return recipe;
}

Experiment train(Backend& backend, const Recipe& recipe, const ExperimentSpec& spec = {}, bool prune = true) {
  Random random = seeded(1);
  const LabelledGraph task = random_task(random, 150, 60, 3, 0.2F);
  return run_experiment(backend, Problem(backend, task, recipe.architecture(60, 3), recipe, prune), spec);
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

TEST_P(TrainerTest, ReportsDivergence) {
  Recipe recipe = quick("pyg", 20);
  recipe.learning_rate = 1e30F;
  EXPECT_THAT(error_of([&] { train(backend(), recipe, {.num_runs = 2}); }), testing::HasSubstr("diverged"));
}

}  // namespace
}  // namespace flashgat::test
