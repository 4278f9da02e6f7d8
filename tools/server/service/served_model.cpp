#include "server/service/served_model.h"

#include <fmt/core.h>

#include "base/os/file.h"

namespace infer::server {
namespace {

/// Trial input shapes for a model that takes no pictures, with a guess for each free dimension.
std::vector<Shape> typical_shapes(const Model& model) {
  std::vector<Shape> shapes;
  for (const TensorInfo& input : model.inputs()) {
    Shape& shape = shapes.emplace_back(input.shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) shape[axis] = axis == 0 || axis > 3 ? 1 : 64;
    }
  }
  return shapes;
}

/// Whether the model is a classifier. If so, wrong labels or preprocessing stop the server's start;
/// any other model can still serve tensors.
bool has_classes(const Model& model, ClassifierOptions options) {
  try {
    options.task.reset();
    return Classifier(model, options).setup().task == ModelTask::classes;
  } catch (const Error& error) {
    return error.code() != ErrorCode::unsupported_model;
  }
}

}  // namespace

ServedModel::ServedModel(std::string name, const hub::Located& located, ClassifierOptions options,
                         const Settings& settings, int workers, Log& log, Metrics& metrics)
    : name_(std::move(name)),
      settings_(settings),
      demands_gpu_(settings.options.device.starts_with("cuda")),
      log_(log),
      metrics_(metrics),
      labels_file_(options.labels),
      stamp_(stamp_of(located)),
      model_(load(located)) {
  options.top = 0;
  options.limits.pixels = std::min(options.limits.pixels, settings.max_pixels_in_flight);
  try {
    const Predictor::Setup& setup = predictor_.emplace(model_, options).setup();
    if (setup.task == ModelTask::mask || setup.task == ModelTask::picture) {
      throw Error(ErrorCode::unsupported_model, "it gives " + setup.output_summary);
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory ||
        (error.code() != ErrorCode::unsupported_model && has_classes(model_, options)))
      throw;
    predictor_.reset();
    why_no_predictor_ = error.what();
    log.write("info", "tensors_only", {{"model", name_}, {"message", error.what()}});
  }
  std::list<JobRunner> runners;
  while (!demands_gpu_ && std::ssize(runners) < workers) {
    warm_up(runners.emplace_back(model_, predictor_));
  }
  runners_.emplace(std::move(runners));
  if (settings.options.device != "cpu") {
    lane_.emplace(name_, model_, predictor_, settings.batch, metrics);
  }
  metrics.fallbacks.Add({{"model", name_}});
}

std::string ServedModel::stamp_of(const hub::Located& located) const {
  return located.stamp() + file_stamp(labels_file_);
}

bool ServedModel::is_current(const hub::Located& located) const {
  return stamp_ == stamp_of(located) && !model_.has_changed();
}

Model ServedModel::load(const hub::Located& located) {
  Options options = settings_.options;
  options.threads = 1;
  options.wait_for_gpu = false;
  options.on_placement = std::bind_front(&ServedModel::report, this);
  options.log = [this](LogLevel level, std::string_view message) {
    if (level == LogLevel::debug && !settings_.verbose) return;
    log_.write(level == LogLevel::debug ? "debug" : "warning", "notice",
               {{"model", name_}, {"message", message}});
  };
  return located.load(options);
}

void ServedModel::warm_up(JobRunner& runner) const {
  Job job{predictor_ ? Job::Kind::picture : Job::Kind::tensors};
  if (predictor_) {
    const std::uint8_t grey = 128;
    job.picture = predictor_->prepare_compact({&grey, 1, 1, 1, Pixels::Order::gray});
  } else {
    for (const Shape& shape : typical_shapes(model_)) {
      job.inputs.emplace_back(model_.inputs()[job.inputs.size()].type, shape);
    }
  }
  // A blank input may give NaN scores, and a guessed shape may be refused. Neither is the model's
  // fault.
  const std::optional<Error> error = runner.run({&job, 1})[0].answer.error;
  if (error && (error->code() == ErrorCode::out_of_memory ||
                (predictor_ && error->code() != ErrorCode::bad_output))) {
    throw Error(*error);
  }
}

void ServedModel::start_gpu(GiveUp give_up) {
  if (give_up_) return;
  give_up_ = std::move(give_up);
  if (reported_at_load_) report(reported_at_load_->first, reported_at_load_->second);
  if (predictor_) {
    predictor_->keep_on_gpu(settings_.batch.max_size);
  } else {
    model_.keep_on_gpu(typical_shapes(model_));
  }
}

void ServedModel::report(const Placement& placement, bool has_failed) {
  if (!give_up_) {  // Hold the report back: a failed start prints only its error.
    reported_at_load_ = {placement, has_failed};
    return;
  }
  log_.write(has_failed ? "warning" : "info", "device",
             {{"model", name_},
              {"device", shown(placement).device},
              {"fallback_reason", placement.reason}});
  if (!std::exchange(is_failing_, has_failed) && has_failed) {
    metrics_.fallbacks.Add({{"model", name_}}).Increment();
  }
  has_worked_ = has_worked_ || placement.reason.empty();
  if (demands_gpu_ && !has_worked_) {
    give_up_({ErrorCode::device_unavailable,
              fmt::format("{} is unavailable: {}", settings_.options.device, placement.reason)});
  }
}

Placement ServedModel::shown(Placement placement) const {
  if (demands_gpu_ && !placement.reason.empty()) placement.device = "none";
  return placement;
}

void ServedModel::submit(Job job) {
  job.timeout = settings_.run_timeout;
  const Placement now = placement();
  if (now.device == "none") {
    return job.finish({{.error = Error(ErrorCode::device_unavailable, now.reason)}});
  }
  if (now.device != "cpu") {
    if (job.kind == Job::Kind::tensors && predictor_) {
      const Shape& shape = job.inputs[0].shape();
      if (job.inputs.size() == 1 && shape == predictor_->setup().input_shape && shape[0] == 1) {
        job.kind = Job::Kind::lone_tensor;
      }
    }
    return lane_->submit(std::move(job));
  }
  const auto start = Clock::now();
  Outcome outcome = runners_->run(job);
  metrics_.time_run(name_, 1, start);
  job.finish(std::move(outcome));
}

const std::vector<std::string>& ServedModel::labels() const {
  static const std::vector<std::string> none;
  return predictor_ ? predictor_->setup().labels : none;
}

const Predictor& ServedModel::predictor() const {
  if (predictor_) return *predictor_;
  throw Error(ErrorCode::bad_argument,
              "this model takes only tensors, under /v2: " + why_no_predictor_);
}

}  // namespace infer::server
