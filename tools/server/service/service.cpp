#include "server/service/service.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/service/model_name.h"

namespace infer::server {
namespace {

int count_workers(int threads) {
  if (threads < 0 || threads > 1024) {
    throw Error(ErrorCode::bad_argument, fmt::format("threads cannot be {}", threads));
  }
  return threads != 0 ? threads : available_cores();
}

void share_out(const Policy& policy, std::list<ServedModel>& models) {
  std::vector<std::vector<std::string>> labels;
  for (const ServedModel& model : models) labels.push_back(model.labels());
  auto model = models.begin();
  for (const Policy& own : settle_policies(policy, labels)) (model++)->set_policy(own);
  if (std::ranges::none_of(models, &ServedModel::moderates) &&
      (policy.review || policy.block || !policy.file.empty())) {
    throw Error(ErrorCode::bad_config, fmt::format("model '{}' cannot moderate: {}",
                                                   models.front().name(), no_policy_advice));
  }
}

}  // namespace

Service::Service(const Settings& settings, Log& log, Metrics& metrics)
    : metrics_(metrics),
      max_queue_(settings.max_queue),
      worker_count_(count_workers(settings.options.threads)),
      pictures_(settings.max_pixels_in_flight, workers_, metrics),
      workers_(worker_count_) {
  for (const std::string& argument : settings.models) {
    const auto [name, file] = name_model(argument);
    if (std::ranges::count(models_, name, &ServedModel::name) > 0) {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("two models are named '{}'; give one as NAME=FILE", name));
    }
    models_.emplace_back(name, file, settings, worker_count_, log, metrics);
  }
  share_out(settings.policy, models_);
}

void Service::start_gpus(const ServedModel::GiveUp& give_up) {
  for (ServedModel& model : models_) model.start_gpu(give_up);
}

bool Service::is_ready() const { return std::ranges::all_of(models_, &ServedModel::is_ready); }

void Service::enter(Workers::Task task) {
  ++queue_depth_;
  workers_.submit([this, task = std::move(task), queued = Clock::now()](int worker) {
    metrics_.time_stage("queue", queued);
    task(worker);
  });
}

}  // namespace infer::server
