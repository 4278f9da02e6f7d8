#include "server/runner.h"

#include <algorithm>
#include <bit>

namespace infer::server {
namespace {

/// What a model that does not classify is tried with, where it leaves a size free.
Tensor typical_input(const TensorInfo& input) {
  Shape shape = input.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) shape[axis] = axis == 0 || axis > 3 ? 1 : 64;
  }
  return {input.type, shape};
}

Shape with_batch(Shape shape, std::size_t batch) {
  shape[0] = static_cast<std::int64_t>(batch);
  return shape;
}

}  // namespace

Runner::Runner(const Model& model, std::optional<Classifier> classifier)
    : model_(model), session_(model), classifier_(std::move(classifier)) {}

std::vector<Outcome> Runner::run(std::span<const Job> jobs) {
  try {
    return jobs[0].kind == Job::Kind::picture ? rank(jobs) : compute(jobs);
  } catch (...) {
    return std::vector(jobs.size(), Outcome{.failure = Refusal::current()});
  }
}

Outcome Runner::warm_up(std::size_t batch) {
  if (classifier_) {
    const Tensor blank(model_.inputs()[0].type, with_batch(classifier_->setup().input_shape, 1));
    return run(std::vector(batch, Job{Job::Kind::picture, {blank}}))[0];
  }
  Job job{Job::Kind::tensors};
  for (const TensorInfo& input : model_.inputs()) job.inputs.push_back(typical_input(input));
  Outcome outcome = run({&job, 1})[0];
  // A guess at free sizes may be one that the model refuses, which is no fault of the model.
  if (outcome.failure && outcome.failure->status() != 503) return {.placement = model_.placement()};
  return outcome;
}

std::vector<Outcome> Runner::rank(std::span<const Job> jobs) {
  std::vector<Tensor> pictures;
  for (const Job& job : jobs) pictures.push_back(job.inputs[0]);
  std::vector<Outcome> outcomes;
  for (Ranking& ranking : classifier_->classify_batch(pictures)) {
    outcomes.push_back({.ranking = std::move(ranking), .placement = classifier_->placement()});
  }
  return outcomes;
}

std::vector<Outcome> Runner::compute(std::span<const Job> jobs) {
  std::vector<Outcome> outcomes;
  if (jobs.size() > 1 && can_stack_) {
    outcomes = compute_stacked(jobs);
    can_stack_ = !outcomes.empty();
  }
  for (const Job& job : jobs.subspan(outcomes.size())) {
    outcomes.push_back({.outputs = session_.run(job.inputs), .placement = session_.placement()});
  }
  return outcomes;
}

/// Pads to a power of two, as the classifier does, and so shares its plans. Returns nothing if the
/// model turns out not to keep the pictures of a batch apart.
std::vector<Outcome> Runner::compute_stacked(std::span<const Job> jobs) {
  const std::size_t batch = std::bit_ceil(jobs.size());
  const Tensor& first = jobs[0].inputs[0];
  Tensor stack(first.type(), with_batch(first.shape(), batch));
  auto end = stack.mutable_bytes().begin();
  for (const Job& job : jobs) end = std::ranges::copy(job.inputs[0].bytes(), end).out;

  std::vector<Tensor> outputs;
  try {
    outputs = session_.run({&stack, 1});
  } catch (const Error& error) {
    if (Refusal(error).status() == 503) throw;
    return {};
  }
  std::vector outcomes(jobs.size(), Outcome{.placement = session_.placement()});
  for (const Tensor& output : outputs) {
    if (output.shape().empty() || output.shape()[0] != stack.shape()[0]) return {};
    const auto owner = std::make_shared<Tensor>(output);
    const std::size_t size = output.bytes().size() / batch;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      outcomes[i].outputs.emplace_back(output.type(), with_batch(output.shape(), 1),
                                       output.bytes().subspan(i * size, size), owner);
    }
  }
  return outcomes;
}

}  // namespace infer::server
