#include "pictures/media/frame_source.h"

#include <cerrno>
#include <deque>

#include "base/error.h"
#include "pictures/media/formats.h"

namespace infer {
namespace {

/// Whether a profile changes more of a picture than its tints.
bool is_transformed(const Picture& before, const Picture& after) {
  constexpr int64_t samples = 64;
  constexpr int large_change = 48;
  const auto brightness = [](const std::uint8_t* rgb) {
    return (rgb[0] + 2 * rgb[1] + rgb[2]) / 4;
  };
  int64_t changed = 0;
  for (int64_t i = 0; i < samples * samples; ++i) {
    // Each row and column of samples is offset, so that no lattice can hide from them all.
    const int64_t x = (i % samples * samples + i / samples) * before.width() / (samples * samples);
    const int64_t y = i * before.height() / (samples * samples);
    const int change = brightness(before.pixel(x, y)) - brightness(after.pixel(x, y));
    if (std::abs(change) > large_change) ++changed;
  }
  return changed > samples * samples / 200;
}

class DecodedFrames final : public FrameSource {
 public:
  DecodedFrames(const Format& format, std::unique_ptr<Decoder> decoder)
      : format_(format), decoder_(std::move(decoder)) {}

  [[nodiscard]] Header header() const override { return decoder_->header(); }

  Picture pick(int index, const Wishes& wishes) override {
    errno = 0;
    if (index < 0 || index >= header().frames) {
      fail(ErrorCode::bad_argument, "there is no frame {} among the picture's {}", index,
           header().frames);
    }
    Picture stored = decoder_->decode(index, wishes.least);
    const ColourSpace colours = decoder_->notes(index).colours;
    std::optional<Picture> shown;
    if (wishes.srgb || colours.is_hdr()) shown = to_srgb(stored, colours);
    return shown ? std::move(*shown) : without_profile(std::move(stored), colours);
  }

  void rewind(const Wishes& wishes) override {
    least_ = wishes.least;
    decoder_->use_threads(wishes.threads);
    moment_.reset();
    asides_.clear();
    waiting_.clear();
  }

  std::optional<Frame> next() override {
    errno = 0;
    while (waiting_.empty()) {
      if (!asides_.empty()) {
        read_aside();
      } else if (const auto following = decoder_->after(moment_)) {
        moment_ = following;
        read_frame();
      } else if (decoder_->dispute().empty()) {
        return std::nullopt;
      } else {
        fail(ErrorCode::bad_image, "readers disagree on this {}: {}", format_.name,
             decoder_->dispute());
      }
    }
    Step step = std::move(waiting_.front());
    waiting_.pop_front();
    given_ = step.how;
    if (waiting_.empty() || waiting_.front().picture != step.picture) {
      return frame_of(std::move(*step.picture), step.how);
    }
    return frame_of(step.picture->copy(), step.how);
  }

  Picture in_full() override {
    errno = 0;
    Picture stored = decoder_->decode(moment_.value().frame, std::nullopt);
    const ColourSpace colours = decoder_->notes(moment_->frame).colours;
    std::optional<Picture> shown;
    if (given_.reading != Reading::without_profile) shown = to_srgb(stored, colours);
    return frame_of(shown ? std::move(*shown) : without_profile(std::move(stored), colours), given_)
        .picture;
  }

 private:
  struct How {
    Reading reading = Reading::usual;
    int undone = upright;  ///< This orientation gives way to the next.
    int applied = upright;
  };
  /// Steps share a picture until each takes its own, so few are in memory at once.
  struct Step {
    std::shared_ptr<Picture> picture;
    How how;
  };

  [[nodiscard]] Frame frame_of(Picture picture, How how) const {
    return {turn_upright(turn_upright(std::move(picture), inverse(how.undone)), how.applied),
            static_cast<int>(moment_->frame), moment_->seconds, how.reading};
  }

  void read_frame() {
    Picture stored = decoder_->decode(moment_->frame, least_);
    Decoder::Notes notes = decoder_->notes(moment_->frame);
    asides_.assign(notes.asides.begin(), notes.asides.end());
    present(std::move(stored), notes.colours, Reading::usual, notes.orientations);
  }

  void read_aside() {
    const Decoder::Aside aside = std::move(asides_.front());
    asides_.pop_front();
    if (std::optional<Picture> stored = aside.decode()) {
      present(std::move(*stored), aside.colours, aside.reading, {});
    }
  }

  void present(Picture stored, const ColourSpace& colours, Reading reading,
               const Orientations& orientations) {
    std::optional<Picture> converted = to_srgb(stored, colours);
    const auto plain = std::make_shared<Picture>(without_profile(std::move(stored), colours));
    const auto shown = converted ? std::make_shared<Picture>(std::move(*converted)) : plain;
    waiting_.push_back({shown, {reading}});
    for (const int other : orientations.others()) {
      waiting_.push_back({shown, {Reading::other_orientation, orientations.chosen(), other}});
    }
    if (shown != plain && is_transformed(*plain, *shown)) {
      waiting_.push_back({plain, {Reading::without_profile}});
    }
  }

  const Format& format_;
  std::unique_ptr<Decoder> decoder_;
  LeastSize least_;
  std::optional<Decoder::Moment> moment_;
  std::deque<Decoder::Aside> asides_;
  std::deque<Step> waiting_;
  How given_;
};

}  // namespace

std::unique_ptr<FrameSource> FrameSource::open(const Format& format, ByteSource& bytes,
                                               const PictureLimits& limits) {
  errno = 0;
  return std::make_unique<DecodedFrames>(format, format.codec->open(bytes, limits));
}

}  // namespace infer
