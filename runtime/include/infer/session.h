#pragma once

#include <memory>
#include <span>
#include <vector>

#include "infer/export.h"
#include "infer/inspect.h"
#include "infer/model.h"
#include "infer/tensor.h"

namespace infer {

/// The working memory for running a model. Use one session in each thread.
/// Inputs and outputs are in the order of Model::inputs() and Model::outputs().
class INFER_API Session {
 public:
  explicit Session(const Model& model);
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// Runs the model into new tensors.
  std::vector<Tensor> run(std::span<const Tensor> inputs);

  /// Runs the model into the caller's tensors, which must have the right types and shapes and may
  /// not overlap each other or an input. Allocates nothing if the input shapes are the last run's,
  /// unless a shape in the model depends on the data.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs);

  /// Runs many items in as few batches as the model allows, and returns each item's outputs. The
  /// model must have one input, and must compute the items of a batch independently. All items must
  /// have the same type and shape, with a batch size of one.
  std::vector<std::vector<Tensor>> run_batch(std::span<const Tensor> items);

  /// Runs the model once and returns its plan, with the time that each step took.
  Plan profile(std::span<const Tensor> inputs);

  /// Where the last run took place. Before the first run, returns Model::placement().
  [[nodiscard]] Placement placement() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace infer
