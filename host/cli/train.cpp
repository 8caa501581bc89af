#include <fmt/format.h>

#include "host/cli/commands.h"
#include "host/cli/files.h"
#include "host/cli/report.h"
#include "host/data/split.h"
#include "host/model/model_file.h"
#include "host/support/files.h"

namespace flashgat::cli {

void run_train(const TrainOptions& options) {
  Console console(options.json ? stderr : stdout);
  // --out may replace --init, to go on training a model in place.
  check_outputs({{"--out", options.out}}, {{"the data", options.data}});
  check_outputs({{"--log", options.log}},
                {{"the data", options.data}, {"the model", options.out}, {"the model", options.init}});
  const Imported stored = options.init.empty() ? Imported{} : load_initial_model(options);
  const HostModel* initial = options.init.empty() ? nullptr : &stored.model;
  const DeviceChoice device = choose_device(options.machine.device, options.machine.threads);
  Dataset dataset = load_data(options.data, options.machine.data_dir, console);
  if (dataset.split_origin.empty())
    (options.training.recipe == "pygat" ? split_like_pygat : split_like_planetoid)(dataset);
  if (!stored.names.empty()) dataset.notes.emplace_back(kStateDictNote);
  LabelledGraph& graph = dataset.graph;
  if (initial != nullptr && !initial->class_names.empty()) adopt_classes(graph, initial->class_names);

  const Recipe recipe = choose_recipe(options, dataset.name);
  const Architecture architecture = initial != nullptr
                                        ? initial->architecture
                                        : recipe.architecture(graph.features.num_features(), graph.num_classes());
  const Problem problem(*device.backend, graph, architecture, recipe, !options.no_prune);
  const Report report{options, device, dataset, problem};
  report.print_setup(console);

  Experiment experiment = run_experiment(*device.backend, problem,
                                         {.first_seed = options.training.seed,
                                          .num_runs = options.runs,
                                          .initial = initial,
                                          .on_progress = [&](const Run& run) { report.print_progress(console, run); },
                                          .on_finish = [&](const Run& run) { report.print_run(console, run); }});
  report.print_summary(console, experiment);
  if (!options.out.empty()) {
    experiment.best_model.class_names = graph.class_names;
    save_model(experiment.best_model, options.out);
    console.line("saved", fmt::format("{} (seed {})", options.out, experiment.runs[experiment.best_run].seed));
  }
  if (!options.log.empty()) write_file(options.log, epoch_log(experiment));
  if (options.json) std::puts(report.json(experiment).c_str());
}

}  // namespace flashgat::cli
