#pragma once

#include <algorithm>
#include <chrono>
#include <string>

#include "engine/gpu/fault.h"

namespace infer {

/// The last failure of something on the GPU, and when to try that thing again.
class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds first_delay{1};
  static constexpr std::chrono::seconds longest_delay{60};

  /// The delay doubles while failures go on, and starts afresh after a quiet spell.
  void record(const gpu::Fault& fault, Clock::time_point now) {
    if (retry_at_ == Clock::time_point::max()) return;
    const bool goes_on = !reason_.empty() && now < retry_at_ + longest_delay;
    delay_ = goes_on ? std::min(2 * delay_, longest_delay) : first_delay;
    retry_at_ = fault.may_pass() ? now + delay_ : Clock::time_point::max();
    reason_ = fault.what();
  }

  [[nodiscard]] bool holds_at(Clock::time_point now) const { return now < retry_at_; }
  [[nodiscard]] Clock::time_point retry_at() const { return retry_at_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  std::string reason_;
  std::chrono::seconds delay_{};
  Clock::time_point retry_at_ = Clock::time_point::min();
};

}  // namespace infer
