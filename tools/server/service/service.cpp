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

std::vector<ServedModel*> choose_judges(std::list<ServedModel>& models) {
  std::vector<ServedModel*> judges;
  std::vector<Rule> covered;
  for (ServedModel& model : models) {
    if (!model.moderates()) continue;
    const std::vector<Rule>& rules = model.moderator().policy().rules;
    const auto is_covered = [&](const Rule& rule) { return std::ranges::count(covered, rule) > 0; };
    if (std::ranges::all_of(rules, is_covered)) continue;
    judges.push_back(&model);
    covered.insert(covered.end(), rules.begin(), rules.end());
  }
  return judges;
}

}  // namespace

Service::Service(const Settings& settings, Log& log, Metrics& metrics)
    : metrics_(metrics),
      worker_count_(count_workers(settings.options.threads)),
      stall_timeout_(settings.stall_timeout),
      pictures_(worker_count_, settings.max_pixels_in_flight, metrics) {
  pictures_.entrance().keep_all();
  if (settings.classifier.limits.decoders == Decoders::confined) confinement_ = check_confinement();
  for (const std::string& argument : settings.models) {
    const auto [name, file] = name_model(argument);
    if (std::ranges::count(models_, name, &ServedModel::name) > 0) {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("two models are named '{}'; give one as NAME=FILE", name));
    }
    models_.emplace_back(name, file, settings, worker_count_, log, metrics);
  }
  share_out(settings.policy, models_);
  judges_ = choose_judges(models_);
}

void Service::start_gpus(const ServedModel::GiveUp& give_up) {
  for (ServedModel& model : models_) model.start_gpu(give_up);
}

bool Service::is_moving() const { return !pictures_.entrance().is_stuck_for(stall_timeout_); }

bool Service::is_ready() const {
  return is_moving() && std::ranges::all_of(models_, &ServedModel::is_ready);
}

void Service::enter(const void* request, Workers::Task task) {
  pictures_.entrance().submit(request, [this, task = std::move(task), queued = Clock::now()] {
    metrics_.time_stage("queue", queued);
    task();
  });
}

}  // namespace infer::server
