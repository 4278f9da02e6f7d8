#include "engine/backend/stop_check.h"

#include <utility>

#include "base/error.h"

namespace infer {
namespace {

thread_local const StopWhen* innermost_stop = nullptr;

}  // namespace

StopWhen::StopWhen(std::stop_token requested)
    : requested_(std::move(requested)), outer_(std::exchange(innermost_stop, this)) {}

StopWhen::StopWhen(Clock::time_point deadline)
    : deadline_(deadline), outer_(std::exchange(innermost_stop, this)) {}

StopWhen::StopWhen(std::function<bool()> is_cancelled)
    : is_cancelled_(std::move(is_cancelled)), outer_(std::exchange(innermost_stop, this)) {}

StopWhen::~StopWhen() { innermost_stop = outer_; }

void StopCheck::now() {
  using Clock = StopWhen::Clock;
  for (const StopWhen* stop = innermost_stop; stop != nullptr; stop = stop->outer_) {
    if (stop->requested_.stop_requested() || (stop->is_cancelled_ && stop->is_cancelled_()))
      fail(ErrorCode::cancelled, "the run was cancelled");
    if (stop->deadline_ != Clock::time_point::max() && Clock::now() >= stop->deadline_)
      fail(ErrorCode::timed_out, "the run passed its deadline");
  }
}

StopCheck::Pause::Pause() : paused_(std::exchange(innermost_stop, nullptr)) {}

StopCheck::Pause::~Pause() { innermost_stop = paused_; }

}  // namespace infer
