#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "frontend/budget.h"
#include "infer/infer.h"
#include "server/settings.h"

namespace infer::server {

struct Outcome {
  Answer answer{};                ///< For a picture. Its `error` is set for any failed job.
  std::vector<Tensor> outputs{};  ///< For tensors.
  Placement placement{};
};

/// One request for a model's work.
struct Job {
  enum class Kind {
    picture,
    tensors,
    lone_tensor,  ///< One picture of the predictor's size, which can share a run.
  };

  Kind kind = Kind::picture;
  std::vector<Tensor> inputs{};  ///< For tensors.
  std::optional<Predictor::Input> picture{};
  /// Called once, on any thread. Only a lack of memory may make it throw, or keep it from being
  /// called.
  std::function<void(Outcome)> finish{};
  Clock::time_point made = Clock::now();
  /// Whether nobody waits for the outcome any more. It lasts as long as `finish`.
  const std::atomic<bool>* is_abandoned = nullptr;
  std::optional<Clock::duration> timeout{};  ///< For its run.
};

/// One thread's working memory for a model. It keeps the plan of its latest shapes.
class JobRunner {
 public:
  JobRunner(const Model& model, std::optional<Predictor> predictor)
      : session_(model), predictor_(std::move(predictor)) {}

  /// An outcome for each job. They must be of one kind, and `tensors` come singly. The run stops
  /// once all are abandoned.
  std::vector<Outcome> run(std::span<const Job> jobs);

 private:
  std::vector<Outcome> run_or_throw(std::span<const Job> jobs);

  Session session_;
  std::optional<Predictor> predictor_;
};

/// Runners that threads borrow in turn, which limits the concurrent runs to the number of runners.
class JobRunnerPool {
 public:
  explicit JobRunnerPool(std::list<JobRunner> runners)
      : seats_(std::ssize(runners)), idle_(std::move(runners)) {}

  Outcome run(const Job& job);

 private:
  Budget seats_;
  std::mutex mutex_;
  std::list<JobRunner> idle_;
};

}  // namespace infer::server
