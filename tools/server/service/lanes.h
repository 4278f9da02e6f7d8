#pragma once

#include <array>
#include <atomic>

#include "frontend/budget.h"
#include "infer/picture.h"
#include "server/service/workers.h"

namespace infer::server {

/// Keeps light pictures from waiting behind heavy ones. Each lane takes pictures of about one cost,
/// and has threads of its own. Every picture starts in lane 0, where its header is read.
class Lanes {
 public:
  /// `most_pixels` bounds what the lanes after the first decode at one time.
  Lanes(int threads, std::int64_t most_pixels);
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes();

  [[nodiscard]] Workers& operator[](int lane) { return lanes_.at(lane); }
  [[nodiscard]] const Workers& operator[](int lane) const { return lanes_.at(lane); }

  /// The decoding of one picture in one lane.
  class Visit {
   public:
    Visit(Lanes& lanes, int lane, const std::atomic<bool>& is_abandoned)
        : lanes_(lanes), lane_(lane), right_lane_(lane), is_abandoned_(is_abandoned) {}

    /// Waits for room for the pixels. Null if the header shows that the picture belongs in a later
    /// lane. The reader throws once the client has left, or the picture has held up others.
    PictureReader* open(Bytes picture, const PictureLimits& limits, bool has_every_view);

    /// If this is a later lane, the work so far is void, and must start again there.
    [[nodiscard]] int right_lane() const { return right_lane_; }

    /// Stops the clock for a run of the model. Returns when the clock was last started.
    Clock::time_point pause();
    void resume() { since_ = Clock::now(); }

   private:
    void watch();

    Lanes& lanes_;
    const int lane_;
    int right_lane_;
    const std::atomic<bool>& is_abandoned_;
    Clock::time_point since_ = Clock::now();
    Clock::duration before_{};
    std::optional<Budget::Loan> loan_;  // Outlasts the reader, which holds the pixels.
    std::optional<PictureReader> reader_;
  };

 private:
  Budget pixels_;
  std::array<Workers, 4> lanes_;
};

}  // namespace infer::server
