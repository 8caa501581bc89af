#include "host/cli/training_output.h"

#include <fmt/ranges.h>

#include "host/cli/data_summary.h"
#include "host/cli/json_output.h"
#include "host/report/score_text.h"
#include "host/support/text.h"

namespace flashgat::cli {
namespace {

constexpr std::array kScoreMetrics{Metric::kAccuracy, Metric::kF1, Metric::kRocAuc, Metric::kRmse};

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
  Spread(const Experiment& experiment, Scores Run::* part, Metric metric)
      : Spread(experiment, [&](const Run& run) { return shortest((run.*part)[metric]); }) {}
};

/// As JSON and the log spell it.
std::string key_of(Metric metric) {
  std::string key(kMetricNames[static_cast<int>(metric)]);
  std::ranges::replace(key, '-', '_');
  return key;
}

std::string describe_steps(const Recipe& recipe, const LabelledGraph& graph) {
  if (recipe.batch_size == 0) return "all training nodes in one step";
  if (!recipe.samples(graph)) return fmt::format("batches of {} graphs", with_commas(recipe.batch_size));
  return fmt::format("batches of nodes ({}), and scoring layer by layer", sampling_flags(recipe));
}

Metric stopping_metric(const Recipe& recipe) {
  return recipe.stopping.rule == StopRule::kLoss ? Metric::kLoss : recipe.watched;
}

Json settings_json(const Recipe& recipe, const Architecture& architecture) {
  const DropoutPlan& dropout = recipe.dropout;
  Json object{{"lr", shortest(recipe.learning_rate)},
              {"weight_decay", shortest(recipe.weight_decay)},
              {"dropout", shortest(dropout.rate)},
              {"feature_dropout", shortest(dropout.input_rate(0))},
              {"attention_dropout", shortest(dropout.on_attention ? dropout.rate : 0)},
              {"class_weights", recipe.class_weights},
              {"stop_on", kMetricNames[static_cast<int>(stopping_metric(recipe))]},
              {"patience", recipe.stopping.patience},
              {"max_epochs", recipe.max_epochs},
              {"batch_size", recipe.batch_size},
              {"fanout", recipe.fanouts}};
  for (const LayerSpec& layer : architecture.layers)
    object["layers"].push_back(
        {{"heads", layer.shape.heads}, {"channels", layer.shape.channels}, {"residual", layer.residual}});
  return object;
}

}  // namespace

void print_plan(Console& console, const Job& job, const TrainOptions& options) {
  const Architecture& architecture = job.architecture;
  const Recipe& recipe = job.recipe;
  const LabelledGraph& graph = job.dataset.graph;
  console.line("model", fmt::format("{}, {} parameters{}; recipe {}", architecture.summary(),
                                    with_commas(architecture.num_parameters()),
                                    options.init.empty() ? "" : ", from " + options.init, job.recipe_name));
  if (job.dataset.is_citation_data() && !recipe.standardises && !recipe.is_judged_by_host() &&
      recipe.class_weights.empty())
    return;
  if (architecture.unit_rows) console.line("", "each node's features are scaled to sum to 1");
  if (!architecture.input_scaling.empty() || !architecture.edge_scaling.empty())
    console.line("", "features are standardised on the training nodes");
  console.line("training",
               fmt::format("{}; stops after {} epochs without a better validation {}", describe_steps(recipe, graph),
                           recipe.stopping.patience, metric_title(stopping_metric(recipe), graph.label_kind)));
  console.line(
      "", fmt::format("learning rate {}, L2 penalty {:.2g}, dropout {} and on the features {}", recipe.learning_rate,
                      recipe.weight_decay, recipe.dropout.rate, recipe.dropout.input_rate(0)));
  if (recipe.class_weights.empty()) return;
  std::vector<std::string> weights;
  for (const float weight : recipe.class_weights)
    weights.push_back(fmt::format("{} x {:.3g}", graph.class_names[weights.size()], weight));
  console.line(
      "", fmt::format("class weights {}, which raise the heavier one's probabilities (--class-weights none does not)",
                      listed(weights)));
}

void print_class_table(Console& console, const Predictions& predictions) {
  constexpr int kMaxRows = 20;
  const std::vector<std::vector<std::string>> rows = class_table(predictions, kMaxRows);
  std::size_t widest = 0;
  for (const std::vector<std::string>& row : rows) widest = std::max(widest, row[0].size());
  for (const std::vector<std::string>& row : rows)
    console.line("", fmt::format("{:<{}}{:>11}", row[0], widest, fmt::join(std::span(row).subspan(1), "")));
}

Metric TrainingOutput::headline() const {
  const Metric watched = problem.recipe().watched;
  return kind() == LabelKind::kRegression ? Metric::kRmse : watched == Metric::kLoss ? Metric::kAccuracy : watched;
}

void TrainingOutput::print_setup(Console& console) const {
  print_data(console, job.dataset, problem.graph().num_edges());
  print_split(console, job.dataset);
  print_plan(console, job, options);
  console.line("device", device.describe());
  for (const std::string& note : job.dataset.notes) console.line("note", note);
  if (options.sparse) console.line("note", "--sparse changes nothing: attention is always computed on the edges alone");
}

void TrainingOutput::print_progress(Console& console, const Trainer& trainer) const {
  if (!console.progress_due()) return;
  const Run& run = trainer.run();
  std::string text = fmt::format("epoch {}", run.history.size());
  if (!run.history.empty()) {
    const EpochMetrics& last = run.history.back();
    const Metric shown = problem.recipe().watches_on_host() ? problem.recipe().watched : Metric::kAccuracy;
    text += fmt::format(": loss {:.4f}, validation loss {:.4f}", last.train.loss, last.validation.loss);
    if (applies_to(shown, kind()))
      text += fmt::format(", {} {}", metric_title(shown, kind()), format_score(shown, signed_for(shown, last.score)));
  }
  if (problem.train() == nullptr) text += fmt::format(", +{:.0f}%", 100 * trainer.share_of_epoch());
  console.progress(fmt::format("seed {}", run.seed), text);
}

void TrainingOutput::print_run(Console& console, const Run& run) const {
  const Metric metric = headline();
  const std::string training =
      run.history.empty() ? "not trained" : fmt::format("kept epoch {} of {}", run.kept_epoch, run.history.size());
  console.line(fmt::format("seed {}", run.seed),
               fmt::format("{}: validation {}{}, test {}", training,
                           metric == Metric::kAccuracy ? "" : fmt::format("{} ", metric_title(metric, kind())),
                           format_score(metric, run.validation[metric]), format_score(metric, run.test[metric])));
}

void TrainingOutput::print_summary(Console& console, const Experiment& experiment) const {
  const bool is_brief = job.dataset.is_citation_data() && headline() == Metric::kAccuracy;
  const bool several = experiment.runs.size() > 1;
  std::vector<std::string> parts;
  for (const Metric metric : kScoreMetrics) {
    const Spread score(experiment, &Run::test, metric);
    if (std::isnan(score.mean) || (is_brief && metric != Metric::kAccuracy)) continue;
    parts.push_back(fmt::format("{} {}", metric_title(metric, kind()), format_score(metric, score.mean)));
    if (several)
      parts.back() += " +/- " + (metric == Metric::kAccuracy ? fmt::format("{:.1f}", 100 * score.deviation)
                                                             : format_score(metric, score.deviation));
  }
  std::string text = fmt::format("test {}", fmt::join(parts, ", "));
  if (several) text += fmt::format(" over {} runs", experiment.runs.size());
  if (experiment.seconds_per_epoch > 0)
    text += fmt::format(", {:.3f} ms an epoch", 1000 * experiment.seconds_per_epoch);
  if (experiment.side_by_side > 1) text += fmt::format(" with {} runs side by side", experiment.side_by_side);
  console.line("result", text);
  if (!is_brief) print_class_table(console, tested(experiment));
}

void TrainingOutput::print_json(const Experiment& experiment) const {
  const LabelledGraph& graph = job.dataset.graph;
  const Architecture& architecture = job.architecture;
  const LayerSpec& first = architecture.layers.front();
  Json object{
      {"device", device.name()},
      {"device_description", device.backend->description()},
      {"data", job.dataset.name},
      {"data_origin", job.dataset.origin},
      {"recipe", job.recipe_name},
      {"task", kLabelKindNames[static_cast<int>(kind())]},
      {"precision", kPrecisionNames[static_cast<int>(options.machine.precision)]},
      {"attention", first.constant_attention ? "constant" : kLayerKindNames[static_cast<int>(first.kind)]},
      {"residual", std::ranges::any_of(architecture.layers, &LayerSpec::residual)},
      {"nodes", graph.num_nodes()},
      {"edges", problem.graph().num_edges()},
      {"features", graph.features.num_features()},
      {"edge_features", graph.edge_features.num_columns},
      {"classes", graph.num_classes()},
      {"parameters", architecture.num_parameters()},
      {"epochs",
       std::llround(Spread(experiment, [](const Run& run) { return static_cast<double>(run.history.size()); }).mean)},
      {"epoch_ms", 1000 * experiment.seconds_per_epoch},
      {"side_by_side", experiment.side_by_side},
      {"best_seed", experiment.runs[experiment.best_run].seed},
      {"settings", settings_json(problem.recipe(), architecture)},
      {"interrupted", experiment.interrupted},
      {"notes", job.dataset.notes}};
  Json runs = Json::array();
  for (const Run& run : experiment.runs) {
    runs.push_back({{"seed", run.seed},
                    {"epochs", run.history.size()},
                    {"kept_epoch", run.kept_epoch},
                    {"val_loss", shortest(run.validation.loss)},
                    {"test_loss", shortest(run.test.loss)}});
  }
  for (const Metric metric : kScoreMetrics) {
    if (!applies_to(metric, kind())) continue;
    for (const auto& [prefix, part] : {std::pair("val_", &Run::validation), std::pair("test_", &Run::test)}) {
      const std::string key = prefix + key_of(metric);
      object[key] = Spread(experiment, part, metric).mean;
      for (std::size_t index = 0; index < runs.size(); ++index)
        runs[index][key] = shortest((experiment.runs[index].*part)[metric]);
    }
    object[fmt::format("test_{}_std", key_of(metric))] = Spread(experiment, &Run::test, metric).deviation;
  }
  for (int output = 0; const Outcomes& each : tested(experiment).outcomes()) {
    object["per_class"].push_back({{"name", graph.class_names[output++]},
                                   {"nodes", each.actual},
                                   {"precision", each.precision()},
                                   {"recall", each.recall()},
                                   {"f1", each.f1()}});
  }
  object["runs"] = runs;
  cli::print_json(object);
}

std::string TrainingOutput::epoch_log(const Experiment& experiment) const {
  const Recipe& recipe = problem.recipe();
  const bool has_accuracy = kind() != LabelKind::kRegression;
  std::string text =
      has_accuracy ? "epoch,train_loss,train_accuracy,val_loss,val_accuracy" : "epoch,train_loss,val_loss";
  if (recipe.watches_on_host()) text += fmt::format(",val_{}", key_of(recipe.watched));
  text += options.runs > 1 ? ",seed\n" : "\n";
  for (const Run& run : experiment.runs) {
    for (int epoch = 0; const auto& [train, validation, score] : run.history) {
      std::vector values = has_accuracy ? std::vector{train.loss, train.accuracy, validation.loss, validation.accuracy}
                                        : std::vector{train.loss, validation.loss};
      if (recipe.watches_on_host()) values.push_back(signed_for(recipe.watched, score));
      text += fmt::format("{},{}{}\n", ++epoch, fmt::join(values, ","),
                          options.runs > 1 ? fmt::format(",{}", run.seed) : "");
    }
  }
  return text;
}

}  // namespace flashgat::cli
