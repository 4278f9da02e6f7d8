#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "infer/picture.h"

namespace infer::cli {

/// A counting semaphore: an amount that threads borrow parts of. Borrowers in the same `line` are
/// served first come, first served, so small loans cannot starve a large one.
class Budget {
 public:
  explicit Budget(std::int64_t total) : total_(total), free_(total) {}

  class Loan {
   public:
    /// Waits until `amount` is free. An amount above the total waits for the whole budget. `watch`
    /// is called now and then during the wait, and may throw to cancel it.
    Loan(Budget& budget, std::int64_t amount, int line = 0, const std::function<void()>& watch = {})
        : budget_(budget), amount_(std::min(amount, budget.total_)), line_(line) {
      std::unique_lock lock(budget.mutex_);
      budget.waiting_.push_back(this);
      try {
        const auto tick = std::chrono::milliseconds(100);
        while (!budget.changed_.wait_for(lock, tick, [&] { return is_due(); })) {
          if (watch) watch();
        }
      } catch (...) {
        leave_line();
        throw;
      }
      leave_line();
      budget.free_ -= amount_;
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::scoped_lock lock(budget_.mutex_);
      budget_.free_ += amount_;
      budget_.changed_.notify_all();
    }

   private:
    [[nodiscard]] bool is_due() const {
      return budget_.free_ >= amount_ &&
             *std::ranges::find(budget_.waiting_, line_, &Loan::line_) == this;
    }
    void leave_line() {
      std::erase(budget_.waiting_, this);
      budget_.changed_.notify_all();
    }

    Budget& budget_;
    std::int64_t amount_;
    int line_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t total_;
  std::int64_t free_;
  std::vector<const Loan*> waiting_;
};

/// The bytes to allow for each pixel that is being decoded, since the pixel is in memory several
/// times over, in two processes.
inline constexpr std::size_t memory_for_a_pixel = 16;

/// The pixels that a picture takes from a Budget. A video's decoder also keeps up to 16 reference
/// frames, and the header does not say how many. So a video is charged the most that its decoder's
/// process may take, which is 192 bytes a pixel.
inline std::int64_t pixels_to_budget(const PictureReader& picture) {
  constexpr std::int64_t for_a_video = 192 / memory_for_a_pixel;
  return std::int64_t{picture.width()} * picture.height() * (picture.is_video() ? for_a_video : 1);
}

}  // namespace infer::cli
