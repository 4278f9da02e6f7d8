#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace infer::server {

/// An amount that threads borrow parts of, strictly in turn, so small loans cannot starve a large.
class Budget {
 public:
  explicit Budget(std::int64_t total) : total_(total), free_(total) {}

  class Loan {
   public:
    /// Waits until `amount` is free. One past the total waits for all of it.
    Loan(Budget& budget, std::int64_t amount)
        : budget_(budget), amount_(std::min(amount, budget.total_)) {
      std::unique_lock lock(budget.mutex_);
      const std::uint64_t turn = budget.next_turn_++;
      budget.changed_.wait(lock, [&] { return budget.turn_ == turn && budget.free_ >= amount_; });
      budget.free_ -= amount_;
      ++budget.turn_;
      budget.changed_.notify_all();
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::scoped_lock lock(budget_.mutex_);
      budget_.free_ += amount_;
      budget_.changed_.notify_all();
    }

   private:
    Budget& budget_;
    std::int64_t amount_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t total_;
  std::int64_t free_;
  std::uint64_t turn_ = 0;
  std::uint64_t next_turn_ = 0;
};

}  // namespace infer::server
