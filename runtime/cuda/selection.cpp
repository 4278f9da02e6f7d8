#include "cuda/selection.h"

#include <cublasLt.h>

#include <cmath>

#include "cuda/replay.h"

namespace infer::cuda {
namespace {

/// Runs methods on the GPU, and survives those that fail where another may not.
class Trials {
 public:
  Trials(const Device& device, Workspace& workspace) : device_(device), workspace_(workspace) {}

  /// Infinite if the method fails, or if its first run shows that it cannot beat `best`.
  double seconds(const Method& method, double best) {
    // A first run has cold caches and slow clocks, and short work is cheap to time anyway.
    const double hopeless = 2 * best + 200e-6;
    double result = INFINITY;
    attempt(method, [&](const Queue& queue) {
      const double first = least_seconds_of_first_run(device_, queue, method.enqueue);
      if (first <= hopeless) result = seconds_for(device_, queue, method.enqueue, first);
    });
    return result;
  }

  bool runs(const Method& method) {
    return attempt(method, [&](const Queue& queue) {
      method.enqueue(queue);
      device_.finish();
    });
  }

  /// Why a method failed. A fault that may pass is kept over one that will not.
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
  const Method* best = nullptr;
  double least = INFINITY;
  for (const Method& method : methods) {
    const double seconds = trials.seconds(method, least);
    if (seconds >= least) continue;
    least = seconds;
    best = &method;
  }
  return best;
}

}  // namespace

Selector::Selector(const Device* device, Target target, const std::string& identity,
                   gpu::Cache cache)
    : device_(device),
      target_(std::move(target)),
      stack_(fmt::format("{}, cuDNN {}, cuBLASLt {}, deterministic", identity, cudnnGetVersion(),
                         cublasLtGetVersion())),
      cache_(std::move(cache)) {}

Method Selector::choose(const Problem& problem, std::size_t workspace_limit, Workspace& workspace) {
  std::unique_lock<std::recursive_mutex> turn;
  std::optional<Trials> trials;
  if (device_ != nullptr) {
    turn = device_->turn();
    trials.emplace(*device_, workspace);
  }
  Candidates candidates(device_, target_, problem, workspace_limit);
  const std::string key = fmt::format("{} on {}", candidates.description(), stack_);
  if (const auto known = chosen_.contains(key) ? chosen_[key] : cache_.find(key)) {
    const std::optional<Method> method = candidates.restore(*known);
    if (method && (!trials || trials->runs(*method))) {
      ++tally_.restored;
      chosen_[key] = *known;
      return *method;
    }
  }

  ++tally_.searched;
  const std::vector<Method> methods = candidates.list();
  if (trials && methods.size() > 1) tally_.timed += static_cast<int>(methods.size());
  const Method* best = trials            ? fastest(methods, *trials)
                       : methods.empty() ? nullptr
                                         : methods.data();
  const std::optional<Fault> failure =
      candidates.trouble() || !trials ? candidates.trouble() : trials->failure();
  if (best == nullptr) {
    if (failure) throw Fault(*failure);
    fault(Fault::Kind::lasting, "cuDNN has no convolution engine for {}", candidates.description());
  }
  // What a passing fault kept out of the race may have been the winner.
  if (!best->is_last_resort && !(failure && failure->may_pass())) {
    cache_.store(key, best->kernel);
    chosen_[key] = best->kernel;
  }
  return *best;
}

}  // namespace infer::cuda
