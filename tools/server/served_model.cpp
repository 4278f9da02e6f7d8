#include "server/served_model.h"

namespace infer::server {
namespace {

Options on_cpu(Options options) {
  options.device = "cpu";
  return options;
}

}  // namespace

ServedModel::ServedModel(ModelSource source, int workers)
    : source_(std::move(source)), model_(Model::load(source_.file, on_cpu(source_.options))) {
  try {
    labels_ = classifier_.emplace(model_, source_.classifier).setup().labels;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_model) throw;
    why_no_classifier_ = error.what();
    source_.log.write("info", "tensors_only", {{"model", name()}, {"message", error.what()}});
  }
  for (int worker = 0; worker < workers && source_.may_use_cpu(); ++worker) {
    const Outcome outcome = runners_.emplace_back(model_, classifier_).warm_up(1);
    if (outcome.failure) throw Refusal(*outcome.failure);
  }
  source_.metrics.fallbacks.record({name()}, 0);
}

void ServedModel::start_gpu(GpuLane::Abort abort) {
  if (source_.options.device == "cpu") return;
  gpu_ = std::make_unique<GpuLane>(source_, classifier_.has_value(), std::move(abort));
}

void ServedModel::submit(Job job, int worker) {
  if (gpu_ && gpu_->submit(job)) return;
  const std::string reason = placement().reason;
  if (!source_.may_use_cpu()) {
    return job.finish({.failure = Refusal(Error(ErrorCode::device_unavailable, reason))});
  }
  const auto start = Clock::now();
  Outcome outcome = std::move(runners_[worker].run({&job, 1})[0]);
  source_.record_run(1, start);
  outcome.placement.reason = reason;
  job.finish(std::move(outcome));
}

Placement ServedModel::placement() const {
  Placement placement = gpu_ ? gpu_->placement() : Placement{"cpu"};
  if (placement.device == "cpu" && !source_.may_use_cpu()) placement.device = "none";
  return placement;
}

const Classifier& ServedModel::classifier() const {
  if (!classifier_) {
    throw Refusal::bad_request("this model takes only tensors, under /v2: " + why_no_classifier_);
  }
  return *classifier_;
}

}  // namespace infer::server
