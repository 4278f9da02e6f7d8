#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "infer/export.h"

namespace infer {

/// While it lives, the runs that this thread makes stop on a condition, whether they come from a
/// Session, a Predictor or a Moderator. Make it a local variable. Several may be alive at once.
///
/// A run stops between two steps, and fails with ErrorCode::cancelled or ErrorCode::timed_out. Its
/// outputs are then undefined, and its session stays usable. Making a plan is not interrupted, and
/// neither is work that a GPU has begun.
class INFER_API StopWhen {
 public:
  using Clock = std::chrono::steady_clock;

  /// Any thread may request the stop.
  explicit StopWhen(std::stop_token requested);
  explicit StopWhen(Clock::time_point deadline);
  /// Called on this thread before each step, so it must be quick. It may not throw.
  explicit StopWhen(std::function<bool()> is_cancelled);
  StopWhen(const StopWhen&) = delete;
  StopWhen& operator=(const StopWhen&) = delete;
  ~StopWhen();

 private:
  friend class StopCheck;

  std::stop_token requested_;
  Clock::time_point deadline_ = Clock::time_point::max();
  std::function<bool()> is_cancelled_;
  const StopWhen* outer_;
};

}  // namespace infer
