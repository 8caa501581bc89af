#include "host/train/experiment.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <tuple>

#include "flashgat/error.h"

namespace flashgat {
namespace {

/// Floats in a model's parameters and projected rows, above which one run keeps a device busy and more of them would
/// only multiply the memory.
constexpr std::int64_t kMaxSideBySideFloats = std::int64_t{1} << 22;

struct Worker {
  std::unique_ptr<Backend> own_backend;
  std::unique_ptr<Trainer> trainer;
};

int count_workers(const Backend& backend, const Problem& problem, int num_runs) {
  std::int64_t floats = problem.layout().size();
  for (const LayerSpec& layer : problem.layout().architecture().layers) {
    floats += std::int64_t{problem.num_nodes()} * layer.shape.width();
  }
  return floats <= kMaxSideBySideFloats ? std::min(num_runs, backend.useful_concurrency()) : 1;
}

/// All are set up before any thread starts, so that no allocation meets another thread's stream capture.
std::vector<Worker> make_workers(Backend& backend, const Problem& problem, int count) {
  std::vector<Worker> workers;
  try {
    while (std::ssize(workers) < count) {
      Worker worker{count > 1 ? backend.share(count) : nullptr};
      worker.trainer = std::make_unique<Trainer>(count > 1 ? *worker.own_backend : backend, problem);
      workers.push_back(std::move(worker));
    }
  } catch (const OutOfMemory&) {
    if (workers.empty()) throw;
  }
  return workers;
}

auto rank(const Run& run) { return std::tuple(-run.validation.accuracy, run.validation.loss, run.seed); }

}  // namespace

Experiment run_experiment(Backend& backend, const Problem& problem, const ExperimentSpec& spec) {
  const std::vector<Worker> workers = make_workers(backend, problem, count_workers(backend, problem, spec.num_runs));
  Experiment experiment{.runs = std::vector<Run>(spec.num_runs), .side_by_side = static_cast<int>(workers.size())};
  std::atomic<int> next_run = 0;
  std::mutex mutex;

  const auto train_one = [&](Trainer& trainer, int index) {
    const std::uint64_t seed = spec.first_seed + index;
    const HostModel initial =
        spec.initial != nullptr ? *spec.initial
                                : initial_model(problem.layout().architecture(), problem.recipe().initialisation, seed);
    const Run& run = experiment.runs[index] = trainer.train(initial, seed, [&](const Run& so_far) {
      const std::scoped_lock lock(mutex);
      if (spec.on_progress) spec.on_progress(so_far);
    });
    const std::scoped_lock lock(mutex);
    if (experiment.best_model.layers.empty() || rank(run) < rank(experiment.runs[experiment.best_run])) {
      experiment.best_run = index;
      experiment.best_model = trainer.kept_model();
    }
    if (spec.on_finish) spec.on_finish(run);
    return run.training_seconds;
  };
  const auto work = [&](Trainer* trainer) {
    double seconds = 0;
    try {
      for (int index = 0; (index = next_run++) < spec.num_runs;) seconds += train_one(*trainer, index);
    } catch (...) {
      next_run = spec.num_runs;
      throw;
    }
    return seconds;
  };

  std::vector<std::future<double>> others;
  for (std::size_t i = 1; i < workers.size(); ++i)
    others.push_back(std::async(std::launch::async, work, workers[i].trainer.get()));
  double seconds = work(workers.front().trainer.get());
  for (std::future<double>& other : others) seconds = std::max(seconds, other.get());

  std::size_t epochs = 0;
  for (const Run& run : experiment.runs) epochs += run.history.size();
  experiment.seconds_per_epoch = epochs > 0 ? seconds / static_cast<double>(epochs) : 0;
  return experiment;
}

}  // namespace flashgat
