#include <fmt/format.h>

#include "bench/cases/case.h"
#include "bench/cases/sample.h"
#include "flashgat/error.h"
#include "host/train/experiment.h"
#include "kernels/devices.h"

namespace flashgat::bench {
namespace {

const Dataset& dataset_of(const Setting& setting) {
  if (!setting.graph.dataset) throw Error("the graph has no labels");
  return *setting.graph.dataset;
}

Recipe recipe_for(const Setting& setting, const std::string& name) {
  Recipe recipe = named_recipe(name, dataset_of(setting).graph, dataset_of(setting).name);
  recipe.precision = setting.precision;
  return recipe;
}

const Run& train_from(Trainer& trainer, const HostModel& model) {
  trainer.start(model, 0);
  while (!trainer.is_done()) trainer.advance();
  return trainer.run();
}

reference::Values first_losses(const Run& run) {
  return {run.history[0].train.loss, run.history[0].validation.loss, run.history[1].train.loss};
}

}  // namespace

Case epoch_case(const Setting& setting, const std::string& recipe_name, bool prune) {
  constexpr int kEpochs = 50;
  Backend& backend = setting.compute.backend;
  const LabelledGraph& task = dataset_of(setting).graph;
  Recipe recipe = recipe_for(setting, recipe_name);
  recipe.max_epochs = kEpochs;

  Case result{.units = kEpochs, .edges = static_cast<double>(setting.graph.num_edges())};
  const Problem& problem =
      *result.hold(std::make_unique<Problem>(backend, task, recipe.architecture(task), recipe, prune));
  Trainer& trainer = *result.hold(std::make_unique<Trainer>(backend, problem));
  const HostModel& model = result.hold(initial_model(problem.layout().architecture(), recipe.initialisation, 0));
  result.run = [&] { return train_from(trainer, model).training_seconds; };

  // The plainest way there: one CPU thread, the whole graph, float32.
  const auto plain = make_cpu_backend(1);
  recipe.max_epochs = 2;
  recipe.precision = Precision::kFloat32;
  const Run expected = run_experiment(*plain, {*plain, task, recipe.architecture(task), recipe, false}, {}).runs[0];
  require_close("the loss", first_losses(train_from(trainer, model)), reference::as_sums(first_losses(expected)),
                setting.precision);
  return result;
}

Case training_case(const Setting& setting, int num_runs) {
  Case result;
  result.call([&backend = setting.compute.backend, &task = dataset_of(setting).graph,
               recipe = recipe_for(setting, "paper"), num_runs] {
    const Experiment experiment =
        run_experiment(backend, {backend, task, recipe.architecture(task), recipe, true}, {.num_runs = num_runs});
    const float accuracy = experiment.runs[experiment.best_run].test.accuracy;
    if (accuracy < 1.5F / static_cast<float>(task.num_classes()))
      throw Error(fmt::format("it learnt nothing: the test accuracy is {}", accuracy));
  });
  return result;
}

}  // namespace flashgat::bench
