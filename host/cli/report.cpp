#include "host/cli/report.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "host/support/text.h"

namespace flashgat::cli {
namespace {

using Json = nlohmann::ordered_json;

/// The double that prints as the float does: 0.844, not 0.843999981880188.
double shortest(float value) { return Json::parse(fmt::format("{}", value)).get<double>(); }

struct Spread {
  double mean = 0;
  double deviation = 0;  ///< The sample standard deviation; 0 for one run.

  template <class Measure>
  Spread(const Experiment& experiment, Measure measure) {
    const auto count = static_cast<double>(experiment.runs.size());
    for (const Run& run : experiment.runs) mean += measure(run);
    mean /= count;
    for (const Run& run : experiment.runs) deviation += std::pow(measure(run) - mean, 2);
    deviation = count > 1 ? std::sqrt(deviation / (count - 1)) : 0;
  }
};

double test_accuracy(const Run& run) { return shortest(run.test.accuracy); }
double validation_accuracy(const Run& run) { return shortest(run.validation.accuracy); }
double num_epochs(const Run& run) { return static_cast<double>(run.history.size()); }

}  // namespace

void Report::print_setup(Console& console) const {
  const LabelledGraph& graph = dataset.graph;
  const Architecture& architecture = problem.layout().architecture();
  console.line("data", fmt::format("{}: {}", dataset.name, dataset.origin));
  console.line("", fmt::format("{} nodes, {} edges, {} features, {} classes", with_commas(graph.num_nodes()),
                               with_commas(problem.num_edges()), with_commas(graph.features.num_features()),
                               graph.num_classes()));
  console.line("split", fmt::format("{} train, {} validation, {} test ({})", with_commas(std::ssize(graph.split.train)),
                                    with_commas(std::ssize(graph.split.validation)),
                                    with_commas(std::ssize(graph.split.test)), dataset.split_origin));
  console.line("model", fmt::format("{}, {} parameters{}; recipe {}", architecture.summary(),
                                    with_commas(architecture.num_parameters()),
                                    options.init.empty() ? "" : ", from " + options.init, options.training.recipe));
  console.line("device", device.describe());
  for (const std::string& note : dataset.notes) console.line("note", note);
  if (options.sparse) console.line("note", "--sparse changes nothing: attention is always computed on the edges alone");
}

void Report::print_progress(Console& console, const Run& run) const {
  if (!console.progress_due()) return;
  const EpochMetrics& last = run.history.back();
  console.progress(fmt::format("seed {}", run.seed),
                   fmt::format("epoch {}: loss {:.4f}, validation loss {:.4f}, accuracy {:.1f}%", run.history.size(),
                               last.train.loss, last.validation.loss, 100 * last.validation.accuracy));
}

void Report::print_run(Console& console, const Run& run) const {
  const std::string training =
      run.history.empty() ? "not trained" : fmt::format("kept epoch {} of {}", run.kept_epoch, run.history.size());
  console.line(fmt::format("seed {}", run.seed), fmt::format("{}: validation {:.1f}%, test {:.1f}%", training,
                                                             100 * run.validation.accuracy, 100 * run.test.accuracy));
}

void Report::print_summary(Console& console, const Experiment& experiment) const {
  const Spread accuracy(experiment, test_accuracy);
  std::string text = fmt::format("test accuracy {:.1f}%", 100 * accuracy.mean);
  if (options.runs > 1) text += fmt::format(" +/- {:.1f} over {} runs", 100 * accuracy.deviation, options.runs);
  if (experiment.seconds_per_epoch > 0)
    text += fmt::format(", {:.3f} ms an epoch", 1000 * experiment.seconds_per_epoch);
  if (experiment.side_by_side > 1) text += fmt::format(" with {} runs side by side", experiment.side_by_side);
  console.line("result", text);
}

std::string Report::json(const Experiment& experiment) const {
  Json runs = Json::array();
  for (const Run& run : experiment.runs) {
    runs.push_back({{"seed", run.seed},
                    {"epochs", run.history.size()},
                    {"kept_epoch", run.kept_epoch},
                    {"val_loss", shortest(run.validation.loss)},
                    {"val_accuracy", validation_accuracy(run)},
                    {"test_loss", shortest(run.test.loss)},
                    {"test_accuracy", test_accuracy(run)}});
  }
  const Spread accuracy(experiment, test_accuracy);
  const Json object{
      {"device", device.name()},
      {"device_description", device.backend->description()},
      {"data", dataset.name},
      {"data_origin", dataset.origin},
      {"recipe", options.training.recipe},
      {"precision", kPrecisionNames[static_cast<int>(options.machine.precision)]},
      {"attention", kLayerKindNames[static_cast<int>(problem.layout().architecture().layers.front().kind)]},
      {"residual", problem.layout().architecture().layers.front().residual},
      {"nodes", problem.num_nodes()},
      {"edges", problem.num_edges()},
      {"features", dataset.graph.features.num_features()},
      {"classes", dataset.graph.num_classes()},
      {"parameters", problem.layout().architecture().num_parameters()},
      {"test_accuracy", accuracy.mean},
      {"test_accuracy_std", accuracy.deviation},
      {"val_accuracy", Spread(experiment, validation_accuracy).mean},
      {"epochs", std::llround(Spread(experiment, num_epochs).mean)},
      {"epoch_ms", 1000 * experiment.seconds_per_epoch},
      {"side_by_side", experiment.side_by_side},
      {"best_seed", experiment.runs[experiment.best_run].seed},
      {"runs", runs}};
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string epoch_log(const Experiment& experiment) {
  const bool several = experiment.runs.size() > 1;
  std::string text = fmt::format("epoch,train_loss,train_accuracy,val_loss,val_accuracy{}\n", several ? ",seed" : "");
  for (const Run& run : experiment.runs) {
    int epoch = 0;
    for (const auto& [train, validation] : run.history) {
      text += fmt::format("{},{},{},{},{}{}\n", ++epoch, train.loss, train.accuracy, validation.loss,
                          validation.accuracy, several ? fmt::format(",{}", run.seed) : "");
    }
  }
  return text;
}

}  // namespace flashgat::cli
