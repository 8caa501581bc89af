#include "host/train/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "flashgat/error.h"

namespace flashgat {

Trainer::Trainer(Backend& backend, const Problem& problem)
    : backend_(backend),
      problem_(problem),
      blas_(make_blas(backend)),
      // Stopped, so that recording the epoch changes nothing.
      state_(backend.upload(std::vector{TrainingState{.phase = Phase::kStopped}})),
      history_(backend.zeros<EpochMetrics>(EpochEnd::kHistory)),
      parameters_(backend.zeros<float>(problem.layout().size())),
      kept_parameters_(backend.zeros<float>(parameters_.size())),
      gradients_(backend.zeros<float>(parameters_.size())),
      first_moments_(backend.zeros<float>(parameters_.size())),
      second_moments_(backend.zeros<float>(parameters_.size())),
      training_(network_for(problem.train(), {gradients_.data(), problem.recipe().dropout, &state_.data()->clock})),
      validation_(network_for(problem.validation())) {
  if (problem.test().pass != problem.validation().pass) test_.emplace(network_for(problem.test()));
  if (problem.recipe().max_epochs > 0) epoch_ = backend.record([this] { queue_epoch(); });
}

Network Trainer::network_for(const Objective& objective, const TrainingSetup& training) {
  return {{backend_, *blas_},
          problem_.layout(),
          parameters_.data(),
          objective.pass->subgraph,
          objective.pass->input,
          problem_.recipe().precision,
          training};
}

void Trainer::classify(const Network& network, const Objective& objective, Metrics* metrics, float* logit_gradients) {
  backend_.classify({.num_rows = static_cast<int>(objective.labels.size()),
                     .num_labelled = objective.num_labelled,
                     .shape = problem_.layout().architecture().layers.back().output_shape(),
                     .logits = network.logits(),
                     .labels = objective.labels.data(),
                     .metrics = metrics,
                     .logit_gradients = logit_gradients});
}

void Trainer::queue_epoch() {
  const Recipe& recipe = problem_.recipe();
  TrainingState* state = state_.data();
  const std::int64_t count = problem_.layout().size();

  training_.forward();
  classify(training_, problem_.train(), &state->current.train, training_.logit_gradients());
  training_.backward();
  backend_.adam({state, recipe.learning_rate, recipe.weight_decay, count, parameters_.data(), gradients_.data(),
                 first_moments_.data(), second_moments_.data()});
  if (!recipe.validate_while_training) validation_.forward();
  classify(recipe.validate_while_training ? training_ : validation_, problem_.watched(), &state->current.validation);
  backend_.end_epoch({state, recipe.stopping, history_.data(), count, parameters_.data(), kept_parameters_.data()});
}

void Trainer::reset(const std::vector<float>& parameters, const TrainingState& state) {
  backend_.write(parameters_.data(), std::span(parameters));
  backend_.write(kept_parameters_.data(), std::span(parameters));
  backend_.write(state_.data(), std::span(&state, 1));
  backend_.clear(first_moments_.data(), first_moments_.size());
  backend_.clear(second_moments_.data(), second_moments_.size());
}

Metrics Trainer::evaluate(Network& network, const Objective& objective) {
  Metrics* metrics = &state_.data()->current.validation;
  network.forward();
  classify(network, objective, metrics);
  const Metrics result = backend_.read(metrics, 1)[0];
  if (!std::isfinite(result.loss))
    throw Error("the model's loss is not finite: its weights are too large for this precision");
  return result;
}

Run Trainer::train(const HostModel& initial, std::uint64_t seed, const RunObserver& observer) {
  const Recipe& recipe = problem_.recipe();
  TrainingState state{.clock = {.seed = seed}};
  reset(problem_.layout().pack(initial), state);

  Run run{.seed = seed};
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done < recipe.max_epochs && state.phase == Phase::kRunning;) {
    // Training cannot stop before its patience runs out, so no queued epoch is wasted.
    const int batch = std::min({backend_.replays_per_batch(), EpochEnd::kHistory, recipe.max_epochs - done,
                                recipe.stopping.patience - state.waited});
    for (int epoch = 0; epoch < batch; ++epoch) epoch_();
    state = backend_.download(state_)[0];
    const std::vector<EpochMetrics> recent = backend_.download(history_);
    for (; std::cmp_less(done, state.clock.step); ++done) run.history.push_back(recent[done % EpochEnd::kHistory]);
    run.kept_epoch = state.kept_epoch;
    run.training_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (observer) observer(run);
  }
  if (state.phase == Phase::kDiverged) {
    throw Error(
        fmt::format("training diverged: the loss is not finite at epoch {} with seed {}; lower the learning rate",
                    run.history.size(), seed));
  }

  backend_.copy(parameters_.data(), kept_parameters_.data(), parameters_.size());
  run.validation = evaluate(validation_, problem_.validation());
  run.test = evaluate(test_ ? *test_ : validation_, problem_.test());
  return run;
}

HostModel Trainer::kept_model() { return problem_.layout().unpack(backend_.download(kept_parameters_)); }

}  // namespace flashgat
