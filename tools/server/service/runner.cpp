#include "server/service/runner.h"

#include "base/error.h"

namespace infer::server {

std::vector<Outcome> Runner::run(std::span<const Job> jobs) {
  try {
    return run_or_throw(jobs);
  } catch (const std::exception&) {
    return std::vector(jobs.size(), Outcome{{.error = current_error()}});
  }
}

std::vector<Outcome> Runner::run_or_throw(std::span<const Job> jobs) {
  if (jobs[0].kind != Job::Kind::picture && jobs.size() == 1) {
    return {{.outputs = session_.run(jobs[0].inputs), .placement = session_.placement()}};
  }
  std::vector<Tensor> items;
  for (const Job& job : jobs) items.push_back(job.inputs[0]);
  std::vector<Outcome> outcomes;
  if (jobs[0].kind == Job::Kind::picture) {
    for (Ranking& ranking : classifier_->classify_batch(items)) {
      outcomes.push_back({.ranking = std::move(ranking), .placement = classifier_->placement()});
    }
  } else {
    for (std::vector<Tensor>& outputs : session_.run_batch(items)) {
      outcomes.push_back({.outputs = std::move(outputs), .placement = session_.placement()});
    }
  }
  return outcomes;
}

}  // namespace infer::server
