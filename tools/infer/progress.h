#pragma once

#include <chrono>
#include <cstddef>

namespace infer::cli {

/// A progress bar on the last line of standard error, which must be a terminal.
class Progress {
 public:
  explicit Progress(std::size_t total) : total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { hide(); }

  /// Counts one more picture as done, and shows the bar.
  void advance();

  /// Makes room for other text, until the next advance().
  void hide();

 private:
  using Clock = std::chrono::steady_clock;

  std::size_t total_;
  std::size_t done_ = 0;
  bool visible_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace infer::cli
