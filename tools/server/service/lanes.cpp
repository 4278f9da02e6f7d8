#include "server/service/lanes.h"

#include <algorithm>

#include "base/error.h"

namespace infer::server {
namespace {

/// A picture's cost is counted in pixels, and a run of the model as a million.
int lane_for(const PictureReader& picture, bool has_every_view) {
  constexpr std::array<double, 3> most_work{5e6, 80e6, 1300e6};
  const double width = picture.width();
  const double height = picture.height();
  const double runs = has_every_view ? std::max(width, height) / std::min(width, height) : 1;
  const double work = (has_every_view ? picture.frames() : 1) * (width * height + 1e6 * runs);
  return static_cast<int>(std::ranges::lower_bound(most_work, work) - most_work.begin());
}

}  // namespace

Lanes::Lanes(int threads, std::int64_t most_pixels)
    : pixels_(most_pixels),
      lanes_{Workers(threads), Workers(threads), Workers(threads), Workers(threads)} {}

/// In order, since each lane feeds the later lanes.
Lanes::~Lanes() {
  for (Workers& lane : lanes_) lane.stop();
}

PictureReader* Lanes::Visit::open(Bytes picture, const PictureLimits& limits, bool has_every_view) {
  PictureReader& reader = reader_.emplace(picture, limits, [this] { watch(); });
  right_lane_ = std::max(right_lane_, lane_for(reader, has_every_view));
  if (right_lane_ > lane_) return nullptr;
  if (lane_ > 0)
    loan_.emplace(lanes_.pixels_, pixels_to_budget(reader), lane_, [this] { watch(); });
  return &reader;
}

Clock::time_point Lanes::Visit::pause() {
  before_ += Clock::now() - since_;
  return since_;
}

/// A header may understate the cost, so lane 0 limits a decoder's time while other pictures wait.
/// A decoder that gave a view a moment ago may be about to finish, and is left to go on.
void Lanes::Visit::watch() {
  constexpr auto longest_stay = std::chrono::duration<double>(0.5);
  const Clock::duration awaited = Clock::now() - since_;
  if (lane_ == 0 && awaited > longest_stay / 10 && before_ + awaited > longest_stay &&
      lanes_[0].has_waiting())
    right_lane_ = std::max(right_lane_, 1);
  // No client sees this error.
  if (right_lane_ > lane_ || is_abandoned_) fail(ErrorCode::internal_error, "the work has stopped");
}

}  // namespace infer::server
