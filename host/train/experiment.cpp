#include "host/train/experiment.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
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
  int unfinished = -1;  ///< The run that an interruption left it with.
  double seconds = 0;
};

int count_workers(const Backend& backend, const Problem& problem, int num_runs) {
  std::int64_t floats = problem.layout().size();
  for (const LayerSpec& layer : problem.layout().architecture().layers) {
    floats += std::int64_t{problem.graph().num_nodes()} * layer.shape.width();
  }
  return floats <= kMaxSideBySideFloats && problem.train() != nullptr ? std::min(num_runs, backend.useful_concurrency())
                                                                      : 1;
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

class Runner {
 public:
  Runner(Backend& backend, const Problem& problem, const ExperimentSpec& spec)
      : problem_(problem),
        spec_(spec),
        workers_(make_workers(backend, problem, count_workers(backend, problem, spec.num_runs))),
        progress_(spec.resumed) {}

  Experiment run() {
    std::vector<std::future<void>> others;
    for (Worker& worker : std::span(workers_).subspan(1))
      others.push_back(std::async(std::launch::async, [&] { work(worker); }));
    work(workers_.front());
    for (std::future<void>& other : others) other.get();

    const bool interrupted = std::ssize(progress_.finished) < spec_.num_runs;
    if (interrupted && spec_.on_checkpoint) spec_.on_checkpoint(progress_);
    for (Worker& worker : workers_) {
      if (worker.unfinished >= 0 && !worker.trainer->run().history.empty()) finish(*worker.trainer, worker.unfinished);
    }
    return results(interrupted);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void work(Worker& worker) {
    Clock::time_point due = checkpoint_after(Clock::now());
    try {
      for (int index = 0; worker.unfinished < 0 && (index = next_run_++) < spec_.num_runs;) {
        if (!spec_.resumed.finished.contains(index)) train(worker, index, due);
      }
    } catch (...) {
      next_run_ = spec_.num_runs;
      throw;
    }
  }

  /// Checkpoints take at most a twentieth of the time.
  Clock::time_point checkpoint_after(Clock::time_point last_began) const {
    const auto interval =
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(spec_.checkpoint_seconds));
    return Clock::now() +
           (spec_.checkpoint_seconds == 0 ? interval : std::max(interval, 20 * (Clock::now() - last_began)));
  }

  void train(Worker& worker, int index, Clock::time_point& due) {
    Trainer& trainer = *worker.trainer;
    const std::uint64_t seed = spec_.first_seed + index;
    if (const auto stored = spec_.resumed.unfinished.find(index); stored != spec_.resumed.unfinished.end()) {
      trainer.resume(stored->second);
    } else if (spec_.initial != nullptr) {
      trainer.start(*spec_.initial, seed);
      if (problem_.recipe().max_epochs > 0) trainer.defend_start();
    } else {
      trainer.start(initial_model(problem_.layout().architecture(), problem_.recipe().initialisation, seed), seed);
    }
    while (!trainer.is_done() && worker.unfinished < 0) {
      trainer.advance();
      const Clock::time_point now = Clock::now();
      const std::scoped_lock lock(mutex_);
      if (spec_.on_progress) spec_.on_progress(trainer);
      if (spec_.is_interrupted && spec_.is_interrupted()) {
        worker.unfinished = index;
        progress_.unfinished[index] = trainer.snapshot();
      } else if (spec_.on_checkpoint && now >= due) {
        progress_.unfinished[index] = trainer.snapshot();
        spec_.on_checkpoint(progress_);
        due = checkpoint_after(now);
      }
    }
    worker.seconds += trainer.run().training_seconds;
    epochs_ += trainer.run().history.size();
    if (worker.unfinished < 0) finish(trainer, index);
  }

  auto rank(const Run& run) const {
    const Metric watched = problem_.recipe().watched;
    const float score = signed_for(watched, run.validation[watched]);
    return std::tuple(std::isnan(score) ? 0 : -score, run.validation.loss, run.seed);
  }

  void finish(Trainer& trainer, int index) {
    const Run& run = trainer.finish();
    const std::scoped_lock lock(mutex_);
    if (progress_.best_run < 0 || rank(run) < rank(progress_.finished.at(progress_.best_run))) {
      progress_.best_run = index;
      progress_.best_parameters = trainer.kept_parameters();
      test_outputs_ = trainer.test_outputs();
    }
    progress_.unfinished.erase(index);
    progress_.finished[index] = run;
    if (spec_.on_finish) spec_.on_finish(run);
  }

  Experiment results(bool interrupted) {
    Experiment experiment{.interrupted = interrupted, .side_by_side = static_cast<int>(workers_.size())};
    for (auto& [index, run] : progress_.finished) {
      if (index == progress_.best_run) experiment.best_run = static_cast<int>(experiment.runs.size());
      experiment.runs.push_back(std::move(run));
    }
    if (experiment.runs.empty()) return experiment;
    experiment.best_model = problem_.layout().unpack(progress_.best_parameters);
    if (test_outputs_.values.empty()) {  // The best run ended before the resumption.
      Trainer& trainer = *workers_.front().trainer;
      trainer.start(experiment.best_model, 0);
      trainer.finish();
      test_outputs_ = trainer.test_outputs();
    }
    experiment.test_outputs = std::move(test_outputs_);
    for (const Worker& worker : workers_) {
      if (epochs_ != 0)
        experiment.seconds_per_epoch =
            std::max(experiment.seconds_per_epoch, worker.seconds / static_cast<double>(epochs_));
    }
    return experiment;
  }

  const Problem& problem_;
  const ExperimentSpec& spec_;
  std::vector<Worker> workers_;
  std::atomic<int> next_run_ = 0;
  std::atomic<std::size_t> epochs_ = 0;
  std::mutex mutex_;  // For the spec's functions, and for what follows.
  Checkpoint progress_;
  Matrix test_outputs_;
};

}  // namespace

Experiment run_experiment(Backend& backend, const Problem& problem, const ExperimentSpec& spec) {
  return Runner(backend, problem, spec).run();
}

}  // namespace flashgat
