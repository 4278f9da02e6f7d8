#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "infer/infer.h"
#include "server/message.h"

namespace infer::server {

struct Outcome {
  Ranking ranking{};              ///< For a picture.
  std::vector<Tensor> outputs{};  ///< For tensors.
  Placement placement{};
  std::optional<Refusal> failure{};
};

/// One request for a model's work.
struct Job {
  enum class Kind { picture, tensors };

  Kind kind = Kind::picture;
  std::vector<Tensor> inputs{};  ///< A prepared picture, or the model's inputs.
  /// Called once, on any thread. It may not throw.
  std::function<void(Outcome)> finish{};
  Clock::time_point made = Clock::now();
};

/// One thread's working memory for a model. It keeps the plan of its latest shapes.
class Runner {
 public:
  Runner(const Model& model, std::optional<Classifier> classifier);

  /// An outcome for each job. They must be of one kind and have inputs of one shape. If there are
  /// several, their tensors are single pictures and share a run.
  std::vector<Outcome> run(std::span<const Job> jobs);

  /// Runs a batch of blank inputs.
  Outcome warm_up(std::size_t batch);

 private:
  std::vector<Outcome> rank(std::span<const Job> jobs);
  std::vector<Outcome> compute(std::span<const Job> jobs);
  std::vector<Outcome> compute_stacked(std::span<const Job> jobs);

  Model model_;
  Session session_;
  std::optional<Classifier> classifier_;
  bool can_stack_ = true;
};

}  // namespace infer::server
