#include <algorithm>
#include <cmath>

#include "pictures/media/decoder.h"
#include "pictures/media/video/census.h"
#include "pictures/media/video/scenes.h"
#include "pictures/media/video/subtitles.h"
#include "pictures/media/video/track.h"

namespace infer {
namespace {

constexpr int64_t largest_frame = int64_t{8192} * 4320;
constexpr int most_threads = 8;

/// The part of a crop that lies in the frame. Nothing if the crop only trims the edges.
std::optional<Area> notable_crop(std::optional<Area> crop, Extent frame) {
  if (!crop) return std::nullopt;
  const int64_t left = std::max<int64_t>(crop->left, 0);
  const int64_t top = std::max<int64_t>(crop->top, 0);
  const Area kept{left, top, std::min<int64_t>(crop->left + crop->width, frame.width) - left,
                  std::min<int64_t>(crop->top + crop->height, frame.height) - top};
  const bool is_notable =
      kept.width > 0 && kept.height > 0 && kept.pixels() < frame.pixels() * 7 / 8;
  return is_notable ? std::optional(kept) : std::nullopt;
}

/// Its frames are those of each track in turn. All are decoded, and a few stand for the rest.
class Video final : public Decoder {
 public:
  Video(ByteSource& bytes, const PictureLimits& limits)
      : bytes_(bytes), limits_(limits), census_(bytes, limits) {
    limits_.pixels = std::min(limits.pixels, largest_frame);
    int64_t frames = 0;
    for (const Census::Track& track : census_.tracks) {
      add_size_of(track);
      frames += track.frames;
    }
    header_.frames = frames;
    attachments_ = census_.attachments;
  }

  Picture decode(int64_t frame, LeastSize least) override {
    if (frame < frame_) restart();
    while (frame_ < frame) {
      if (!advance()) fail(ErrorCode::bad_argument, "there is no frame {} in the video", frame);
    }
    return picture(usual_framing(), least);
  }

  Notes notes(int64_t /*frame*/) override {
    const AVFrame& frame = track_->frame();
    Notes notes{ColourSpace::from_codes(frame.color_primaries, frame.color_trc)};
    const Framing usual = usual_framing();
    notes.orientations.add(usual.orientation, /*is_seen_by_browsers=*/true);
    if (coded_orientation_)
      notes.orientations.add(*coded_orientation_, /*is_seen_by_browsers=*/false);

    const auto add = [&](Reading reading, const Framing& framing) {
      notes.asides.push_back(
          {reading, [this, framing] { return picture(framing, std::nullopt); }, notes.colours});
    };
    if (Glance(track_->planes()).has_unlike_fields()) {
      for (const int parity : {0, 1})
        add(Reading::one_field, {usual.aspect, usual.orientation, {}, parity});
    }
    // Anamorphic television stays below this, and a model minds such a stretch little.
    constexpr double notable_stretch = 1.5;
    for (const double aspect : std::set{1.0, aspect_of(frame.sample_aspect_ratio).value_or(1)}) {
      if (std::max(aspect / usual.aspect, usual.aspect / aspect) > notable_stretch) {
        add(Reading::other_aspect, {aspect, usual.orientation});
      }
    }
    if (const auto crop = notable_crop(listed_track().crop, {frame.width, frame.height})) {
      add(Reading::cropped, {usual.aspect, usual.orientation, crop});
    }
    if (frame_ + 1 == header_.frames) {
      for (const int stream : census_.subtitles) notes.asides.push_back(subtitles_in(stream));
    }
    return notes;
  }

  /// A frame counts if it begins a scene, ends a track, or is on the screen when half a second has
  /// passed since the last frame that counted.
  std::optional<Moment> after(std::optional<Moment> previous) override {
    constexpr double longest_gap = 0.5001;
    constexpr int64_t most_passed = 120;  // Timestamps may stand still.
    if (!previous) restart();
    while (advance()) {
      const Glance glance(track_->planes());
      const bool is_cut = glance.is_cut_from(glance_);
      glance_ = glance;
      const std::optional<double> end = track_->next_seconds();
      if (!previous || frame_ == first_of_track_ || is_cut || !end ||
          std::abs(*end - previous->seconds) > longest_gap ||
          frame_ - previous->frame >= most_passed) {
        return Moment{frame_, track_->seconds()};
      }
    }
    if (census_.shortfall) throw Error(*census_.shortfall);
    if (lost_frames_ > 0) {
      fail_unjudged(Ffmpeg::format,
                    fmt::format("{} of its frames cannot be decoded", lost_frames_));
    }
    return std::nullopt;
  }

  void use_threads(int count) override { threads_ = std::clamp(count, 1, most_threads); }

 private:
  /// The header has the size of the largest track, as it is shown.
  void add_size_of(const Census::Track& track) {
    Extent stored = track.largest;
    Framing framing{track.aspect, track.orientation};
    if (stored.pixels() > 0) check_limits({stored.width, stored.height}, limits_);
    // Codecs count their padding, and a frame may grow in ways that the census cannot see.
    constexpr int64_t any_recording = 1 << 24;
    most_pixels_ =
        std::max(most_pixels_, std::clamp(4 * stored.pixels(), any_recording, 2 * largest_frame));
    if (!track.has_stated_size) {
      Track start(bytes_, track.stream, most_pixels_, 1);
      start.advance();
      if (stored.pixels() == 0) stored = start.planes().size;
      framing = framing_of(track, start.frame());
    }
    const Extent shown = framing.stretched(stored);
    check_limits({shown.width, shown.height}, limits_);
    if (shown.pixels() > header_.width * header_.height) {
      set_header({shown.width, shown.height}, track.orientation, limits_);
    }
  }

  /// As in browsers, the container's aspect comes before the bitstream's.
  static Framing framing_of(const Census::Track& track, const AVFrame& frame) {
    return {track.aspect != 1 ? track.aspect : aspect_of(frame.sample_aspect_ratio).value_or(1),
            track.orientation};
  }

  [[nodiscard]] const Census::Track& listed_track() const {
    return census_.tracks[next_track_ - 1];
  }
  [[nodiscard]] Framing usual_framing() const {
    return framing_of(listed_track(), track_->frame());
  }

  Picture picture(const Framing& framing, LeastSize least) {
    const Planes planes = track_->planes();
    const Extent shown = framing.stretched(planes.size);
    check_limits({shown.width, shown.height}, limits_);
    return converter_.convert(planes, framing, least);
  }

  Aside subtitles_in(int stream) {
    const auto next = [this, stream] {
      if (!subtitles_) subtitles_.emplace(bytes_, stream, limits_);
      std::optional<Picture> picture = subtitles_->next();
      if (!picture) subtitles_.reset();
      return picture;
    };
    return {.reading = Reading::subtitle, .decode = next, .is_series = true};
  }

  void restart() {
    subtitles_.reset();
    track_.reset();
    next_track_ = 0;
    frame_ = -1;
    lost_frames_ = 0;
  }

  bool advance() {
    try {
      while (!track_ || !track_->advance()) {
        if (next_track_ == census_.tracks.size()) return false;
        track_.emplace(bytes_, census_.tracks[next_track_++].stream, most_pixels_, threads_);
        first_of_track_ = frame_ + 1;
        coded_orientation_.reset();
      }
      ++frame_;
      const bool ends_track = !track_->next_seconds();
      if (ends_track) lost_frames_ += track_->lost_frames();
      const bool is_last = ends_track && next_track_ == census_.tracks.size();
      header_.frames = is_last ? frame_ + 1 : std::max(header_.frames, frame_ + 2);
      if (const auto turn = orientation_of(track_->frame())) coded_orientation_ = turn;
      check_limits({track_->frame().width, track_->frame().height}, limits_);
      check_length(track_->seconds(), frame_, limits_);
      return true;
    } catch (...) {
      restart();
      throw;
    }
  }

  ByteSource& bytes_;
  PictureLimits limits_;
  const Census census_;
  int64_t most_pixels_ = 0;
  int threads_ = 1;
  FrameConverter converter_;

  std::optional<Subtitles> subtitles_;
  std::optional<Track> track_;
  std::size_t next_track_ = 0;
  int64_t frame_ = -1;  // The frame that `track_` holds.
  int64_t first_of_track_ = 0;
  int64_t lost_frames_ = 0;
  std::optional<int> coded_orientation_;  // The last that the track's bitstream gave.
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
