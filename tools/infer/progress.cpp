#include "progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontend/terminal.h"

namespace infer::cli {

void Progress::advance() {
  total_ = std::max(total_, ++done_);  // Files may have appeared since they were counted.
  const auto now = Clock::now();
  if (visible_ && now - drawn_ < std::chrono::milliseconds(100)) return;

  const auto done = static_cast<double>(done_);
  const double rate = done / std::chrono::duration<double>(now - start_).count();
  const long left = std::lround(static_cast<double>(total_ - done_) / rate);
  fmt::print(stderr, "\r▕{}▏ {}/{}  {:.0f} pictures/s  {}:{:02} left  {}\x1b[K",
             styled(bar(done / static_cast<double>(total_), 24), Style::green, stderr), done_,
             total_, rate, left / 60, left % 60, title_);
  visible_ = true;
  drawn_ = now;
}

void Progress::hide() {
  if (visible_) std::fputs("\r\x1b[K", stderr);
  visible_ = false;
}

Stages::Stages(bool quiet, bool verbose)
    : shows_bars_(!quiet && is_terminal(stderr)), verbose_(verbose) {}

void Stages::advance(std::string_view stage, std::size_t total) {
  if (stage != stage_) {
    stage_ = stage;
    bar_.reset();
    if (verbose_) print_notice(stage);
    if (shows_bars_) bar_.emplace(total, stage);
  }
  if (bar_) bar_->advance();
}

void Stages::hide() {
  if (bar_) bar_->hide();
}

}  // namespace infer::cli
