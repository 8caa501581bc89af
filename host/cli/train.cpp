#include <fmt/format.h>

#include <filesystem>

#include "host/cli/commands.h"
#include "host/cli/report.h"
#include "host/data/load.h"
#include "host/data/split.h"
#include "host/model/model_file.h"
#include "host/support/files.h"
#include "kernels/common/error.h"

namespace flashgat::cli {
namespace {

namespace fs = std::filesystem;

bool same_file(const std::string& first, const std::string& second) {
  return !first.empty() && !second.empty() && !fs::is_other(first) &&
         fs::weakly_canonical(fs::absolute(first)) == fs::weakly_canonical(fs::absolute(second));
}

/// Finds out before training, not after it, that a result cannot be written or would destroy an input.
void check_outputs(const TrainOptions& options) {
  for (const std::string& path : {options.out, options.log}) {
    if (path.empty()) continue;
    require_writable(path);
    if (fs::exists(path) && (same_file(path, options.data) || is_data_file(path)))
      throw Error(fmt::format("{} is the data; write to another file", path));
  }
  if (same_file(options.log, options.out) || same_file(options.log, options.init)) {
    throw Error(fmt::format("--log would overwrite the model {}", options.log));
  }
}

Dataset load_data(const TrainOptions& options, Console& console) {
  DataSources sources = DataSources::from_environment();
  if (!options.data_dir.empty()) sources.data_dir = options.data_dir;
  sources.on_download = [&](std::string_view file, std::size_t done, std::size_t total) {
    const auto megabytes = [](std::size_t bytes) { return static_cast<double>(bytes) / 1e6; };
    if (done == total) {
      console.line("download", fmt::format("{:.1f} MB to {}", megabytes(total), sources.cache.string()));
    } else if (console.progress_due()) {
      console.progress("download",
                       fmt::format("{} {:.1f} of {:.1f} MB, {}", Console::bar(megabytes(done) / megabytes(total)),
                                   megabytes(done), megabytes(total), file));
    }
  };
  Dataset dataset = load_dataset(options.data, sources);
  if (dataset.split_origin.empty()) (options.recipe == "pygat" ? split_like_pygat : split_like_planetoid)(dataset);
  return dataset;
}

}  // namespace

void run_train(const TrainOptions& options) {
  Console console(options.json ? stderr : stdout);
  check_outputs(options);
  const std::optional<Model> initial = options.init.empty() ? std::nullopt : std::optional(load_initial_model(options));
  const DeviceChoice device = choose_device(options);
  Dataset dataset = load_data(options, console);
  LabelledGraph& graph = dataset.graph;
  if (initial && !initial->class_names.empty()) adopt_classes(graph, initial->class_names);

  const Recipe recipe = choose_recipe(options, dataset.name);
  const Architecture architecture =
      initial ? initial->architecture : recipe.architecture(graph.features.num_features(), graph.num_classes());
  const Problem problem(*device.backend, graph, architecture, recipe, !options.no_prune);
  const Report report{options, device, dataset, problem};
  report.print_setup(console);

  Experiment experiment = run_experiment(*device.backend, problem,
                                         {.first_seed = options.seed,
                                          .num_runs = options.runs,
                                          .initial = initial ? &*initial : nullptr,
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
