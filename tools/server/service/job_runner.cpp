#include "server/service/job_runner.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/error.h"

namespace infer::server {

std::vector<Outcome> JobRunner::run(std::span<const Job> jobs) {
  const auto is_abandoned = [](const Job& job) {
    return job.is_abandoned != nullptr && *job.is_abandoned;
  };
  try {
    const StopWhen unwanted([&] { return std::ranges::all_of(jobs, is_abandoned); });
    const std::optional<Clock::duration> timeout = jobs[0].timeout;
    const StopWhen late(timeout ? Clock::now() + *timeout : Clock::time_point::max());
    return run_or_throw(jobs);
  } catch (const std::exception&) {
    return std::vector(jobs.size(), Outcome{{.error = current_error()}});
  }
}

std::vector<Outcome> JobRunner::run_or_throw(std::span<const Job> jobs) {
  if (jobs[0].kind != Job::Kind::picture && jobs.size() == 1) {
    return {{.outputs = session_.run(jobs[0].inputs), .placement = session_.placement()}};
  }
  std::vector<Outcome> outcomes;
  if (jobs[0].kind == Job::Kind::picture) {
    std::vector<Predictor::Input> pictures;
    for (const Job& job : jobs) pictures.push_back(*job.picture);
    for (Answer& answer : predictor_->predict_batch(pictures)) {
      outcomes.push_back({.answer = std::move(answer), .placement = predictor_->placement()});
    }
  } else {
    std::vector<Tensor> items;
    for (const Job& job : jobs) items.push_back(job.inputs[0]);
    for (std::vector<Tensor>& outputs : session_.run_batch(items)) {
      outcomes.push_back({.outputs = std::move(outputs), .placement = session_.placement()});
    }
  }
  return outcomes;
}

Outcome JobRunnerPool::run(const Job& job) {
  const Budget::Loan seat(seats_, 1);
  std::list<JobRunner> borrowed;
  const auto move_one = [&](std::list<JobRunner>& from, std::list<JobRunner>& to) {
    const std::scoped_lock lock(mutex_);
    to.splice(to.begin(), from, from.begin());
  };
  move_one(idle_, borrowed);
  const absl::Cleanup give_back = [&] { move_one(borrowed, idle_); };
  return std::move(borrowed.front().run({&job, 1})[0]);
}

}  // namespace infer::server
