#include "engine/cuda/selection.h"

#include <cmath>

#include "engine/cuda/replay.h"

namespace infer::cuda {
namespace {

/// Runs methods on the GPU, and catches the faults that another method might avoid.
class Trials {
 public:
  Trials(const Device& device, Workspace& workspace) : device_(device), workspace_(workspace) {}

  /// Infinite if the method fails, or if its first run shows that it cannot beat `best`.
  double seconds(const Method& method, double best) {
    // A first run has cold caches and slow clocks, and short work is cheap to time anyway.
    const double hopeless = 2 * best + 200e-6;
    double result = INFINITY;
    attempt(method, [&](const Queue& queue) {
      const Enqueue work = in_sequence(method.launches + method.watch);
      const double first = least_seconds_of_first_run(device_, queue, work);
      if (first <= hopeless) result = seconds_for(device_, queue, work, first);
    });
    return result;
  }

  bool runs(const Method& method) {
    return attempt(method, [&](const Queue& queue) {
      in_sequence(method.launches)(queue);
      device_.finish();
    });
  }

  /// Why a method failed. A transient fault is kept in preference to a lasting one.
  [[nodiscard]] const std::optional<Fault>& failure() const { return failure_; }

 private:
  template <typename Use>
  bool attempt(const Method& method, const Use& use) {
    workspace_.grow_to(method.workspace_bytes);
    try {
      use(device_.queue(workspace_.address()));
      return true;
    } catch (const Fault& fault) {
      if (fault.kind() == Fault::Kind::fatal || fault.kind() == Fault::Kind::out_of_memory) throw;
      if (!failure_ || !failure_->may_pass()) failure_ = fault;
      return false;
    }
  }

  const Device& device_;
  Workspace& workspace_;
  std::optional<Fault> failure_;
};

/// Null if none runs.
const Method* fastest(std::span<const Method> methods, Trials& trials) {
  if (methods.size() == 1) return trials.runs(methods[0]) ? methods.data() : nullptr;
  constexpr double noise = 1.01;  // Within this ratio, the higher-ranked method wins.
  const Method* best = nullptr;
  double least = INFINITY;
  for (const Method& method : methods) {
    const double seconds = trials.seconds(method, least);
    if (seconds * noise >= least) continue;
    least = seconds;
    best = &method;
  }
  return best;
}

}  // namespace

Selector::Selector(const Device* device, Target target, const std::string& identity,
                   Weights& weights, gpu::Cache cache)
    : device_(device),
      target_(std::move(target)),
      stack_(fmt::format("{}, cuDNN {}, cuBLASLt {}, deterministic", identity, cudnnGetVersion(),
                         cublas().cublasLtGetVersion())),
      weights_(weights),
      cache_(std::move(cache)) {}

Method Selector::choose(const Problem& problem, std::size_t workspace_limit, Workspace& workspace) {
  const auto turn = device_ != nullptr ? device_->turn() : std::unique_lock<std::recursive_mutex>();
  Candidates candidates(device_, target_, weights_, problem, workspace_limit);
  const std::string key = fmt::format("{} on {}", candidates.description(), stack_);
  if (const auto known = chosen_.contains(key) ? chosen_[key] : cache_.find(key)) {
    const std::optional<Method> method = candidates.restore(*known);
    if (method && (device_ == nullptr || Trials(*device_, workspace).runs(*method))) {
      ++tally_.restored;
      chosen_[key] = *known;
      return *method;
    }
  }

  ++tally_.searched;
  Outcome outcome = search(problem, workspace_limit, workspace);
  // A transient fault may have excluded the fastest candidate, so search again. A candidate that
  // fails in the same way twice is assumed to fail always.
  bool is_final = !outcome.failure || !outcome.failure->may_pass();
  if (!is_final) {
    const std::string first_failure = outcome.failure->what();
    outcome = search(problem, workspace_limit, workspace);
    is_final = !outcome.failure || !outcome.failure->may_pass() ||
               outcome.failure->what() == first_failure;
  }
  if (!outcome.best) {
    if (outcome.failure) throw Fault(*outcome.failure);
    fault(Fault::Kind::lasting, "cuDNN has no convolution engine for {}", candidates.description());
  }
  if (is_final && !outcome.best->is_last_resort) {
    cache_.store(key, outcome.best->kernel);
    chosen_[key] = outcome.best->kernel;
  }
  return *outcome.best;
}

Selector::Outcome Selector::search(const Problem& problem, std::size_t workspace_limit,
                                   Workspace& workspace) {
  Candidates candidates(device_, target_, weights_, problem, workspace_limit);
  const std::vector<Method> methods = candidates.list();
  Outcome outcome{.best = {}, .failure = candidates.trouble()};
  const Method* best = methods.empty() ? nullptr : methods.data();
  if (device_ != nullptr) {
    Trials trials(*device_, workspace);
    best = fastest(methods, trials);
    if (methods.size() > 1) tally_.timed += static_cast<int>(methods.size());
    if (!outcome.failure) outcome.failure = trials.failure();
  }
  if (best != nullptr) outcome.best = *best;
  return outcome;
}

}  // namespace infer::cuda
