#include <algorithm>
#include <cmath>

#include "pictures/media/video/scenes.h"
#include "pictures/media/video/track.h"

namespace infer {
namespace {

constexpr int64_t largest_frame = int64_t{8192} * 4320;
constexpr std::size_t most_tracks = 8;
constexpr double highest_rate = 240;
constexpr int most_threads = 8;

/// Its frames are those of each track in turn. All are decoded, and a few stand for the rest.
class Video final : public Decoder {
 public:
  Video(ByteSource& bytes, const PictureLimits& limits)
      : bytes_(bytes), most_seconds_(std::chrono::duration<double>(limits.duration).count()) {
    const Container container(bytes);
    tracks_ = container.tracks().size();
    if (tracks_ > most_tracks) {
      fail(ErrorCode::limit_exceeded, "the video is past the limit of {} tracks", most_tracks);
    }
    check_length(container.seconds());
    const auto pixels = [](const AVStream* track) {
      return int64_t{track->codecpar->width} * track->codecpar->height;
    };
    const AVStream* largest = std::ranges::max(container.tracks(), {}, pixels);
    const int64_t limit = std::min(limits.pixels, largest_frame);
    set_header({largest->codecpar->width, largest->codecpar->height}, orientation_of(*largest),
               {.pixels = limit});
    // The stream has sizes of its own, which may change. Codecs count their padding among them.
    constexpr int64_t any_recording = 1 << 24;
    most_pixels_ = std::clamp(4 * pixels(largest), any_recording, 2 * largest_frame);
    frame_limits_ = {.pixels = limit};
    header_.frames = estimate_frames(container);
  }

  Picture decode(int64_t frame, LeastSize least) override {
    if (frame < frame_) restart();
    while (frame_ < frame) {
      if (!advance()) fail(ErrorCode::bad_argument, "there is no frame {} in the video", frame);
    }
    return track_->picture(least);
  }

  Notes notes(int64_t /*frame*/) override {
    return {ColourSpace::from_codes(track_->frame().color_primaries, track_->frame().color_trc)};
  }

  /// A frame counts if it begins a scene, ends a track, or is on the screen when half a second has
  /// passed since the last that counted.
  std::optional<Moment> after(std::optional<Moment> previous) override {
    constexpr double longest_gap = 0.5001;
    constexpr int64_t most_passed = 120;  // Times may stand still.
    if (!previous) restart();
    while (advance()) {
      const Glance glance(track_->frame());
      const bool is_cut = glance.is_cut_from(glance_);
      glance_ = glance;
      const std::optional<double> end = track_->next_seconds();
      if (!previous || frame_ == first_of_track_ || is_cut || !end ||
          std::abs(*end - previous->seconds) > longest_gap ||
          frame_ - previous->frame >= most_passed) {
        return Moment{frame_, track_->seconds()};
      }
    }
    header_.frames = frame_ + 1;
    return std::nullopt;
  }

  void use_threads(int count) override { threads_ = std::clamp(count, 1, most_threads); }

 private:
  [[nodiscard]] int64_t estimate_frames(const Container& container) const {
    constexpr double usual_rate = 30;
    double frames = 0;
    for (const AVStream* track : container.tracks()) {
      const double rate =
          track->avg_frame_rate.den > 0 ? av_q2d(track->avg_frame_rate) : usual_rate;
      const bool is_cover = (track->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
      frames += is_cover               ? 1
                : track->nb_frames > 0 ? static_cast<double>(track->nb_frames)
                                       : container.seconds() * std::clamp(rate, 0.0, highest_rate);
    }
    check_length(frames / highest_rate);
    return std::max<int64_t>(std::llround(frames), 1);
  }

  void check_length(double seconds) const {
    if (seconds <= most_seconds_) return;
    fail(ErrorCode::limit_exceeded,
         "the video is past the limit of {:g} seconds, or of {:.0f} frames", most_seconds_,
         most_seconds_ * highest_rate);
  }

  void restart() {
    track_.reset();
    next_track_ = 0;
    frame_ = -1;
  }

  bool advance() {
    try {
      while (!track_ || !track_->advance()) {
        if (next_track_ == tracks_) return false;
        track_.emplace(bytes_, next_track_++, most_pixels_, threads_);
        first_of_track_ = frame_ + 1;
      }
      header_.frames = std::max(header_.frames, ++frame_ + 1);
      check_limits({track_->frame().width, track_->frame().height}, frame_limits_);
      check_length(std::max(track_->seconds(), static_cast<double>(frame_) / highest_rate));
      return true;
    } catch (...) {
      restart();
      throw;
    }
  }

  ByteSource& bytes_;
  double most_seconds_;
  PictureLimits frame_limits_;
  int64_t most_pixels_ = 0;
  std::size_t tracks_ = 0;
  int threads_ = 1;

  std::optional<Track> track_;
  std::size_t next_track_ = 0;
  int64_t frame_ = -1;  // The one that `track_` holds.
  int64_t first_of_track_ = 0;
  Glance glance_;
};

std::unique_ptr<Decoder> open_video(ByteSource& bytes, const PictureLimits& limits) {
  return std::make_unique<Video>(bytes, limits);
}

void load_ffmpeg() {
  load<Ffmpeg>();
  load<Swscale>();
}

}  // namespace

constinit const Codec video_codec{open_video, load_ffmpeg, /*is_video=*/true};

}  // namespace infer
