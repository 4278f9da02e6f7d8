#include "pictures/media/frame_source.h"

#include <algorithm>
#include <cerrno>
#include <deque>

#include "base/error.h"
#include "pictures/media/containers/inventory.h"
#include "pictures/media/formats.h"

namespace infer {
namespace {

Picture in_srgb(Picture stored, const ColourSpace& colours) {
  std::optional<Picture> shown = to_srgb(stored, colours);
  return shown ? std::move(*shown) : without_profile(std::move(stored), colours);
}

/// A row of pixels from all over a picture.
Picture swatches_of(const Picture& picture) {
  constexpr int64_t side = 64;
  constexpr int64_t count = side * side;
  Picture swatches(count, 1);
  for (int64_t i = 0; i < count; ++i) {
    // Each row and column of samples is offset, so that no lattice can hide from them all.
    const int64_t x = (i % side * side + i / side) * picture.width() / count;
    const int64_t y = i * picture.height() / count;
    std::copy_n(picture.pixel(x, y), Picture::channels, swatches.pixel(i, 0));
    if (const std::uint8_t* alpha = picture.alpha(x, y)) *swatches.writable_alpha(i, 0) = *alpha;
  }
  return swatches;
}

/// Whether two readings of the same swatches differ by more than their tints.
bool look_unlike(const Picture& first, const Picture& second) {
  constexpr int large_change = 48;
  constexpr int large_change_of_one_channel = 64;
  int64_t changed = 0;
  for (int64_t i = 0; i < first.width(); ++i) {
    const auto change = [&](int c) { return first.pixel(i, 0)[c] - second.pixel(i, 0)[c]; };
    const int largest = std::max({std::abs(change(0)), std::abs(change(1)), std::abs(change(2))});
    const int brightness = (change(0) + 2 * change(1) + change(2)) / 4;
    if (std::abs(brightness) > large_change || largest > large_change_of_one_channel) ++changed;
  }
  return changed > first.width() / 200;
}

class DecodedFrames final : public FrameSource {
 public:
  DecodedFrames(const Format& format, ByteSource& bytes, const PictureLimits& limits)
      : format_(format), bytes_(bytes), decoder_(format.codec->open(bytes, limits)) {}

  [[nodiscard]] Header header() const override { return decoder_->header(); }

  Picture pick(int index, const Wishes& wishes) override {
    errno = 0;
    if (index < 0 || index >= header().frames) {
      fail(ErrorCode::bad_argument, "there is no frame {} among the picture's {}", index,
           header().frames);
    }
    Picture stored = decoder_->decode(index, wishes.least);
    const ColourSpace colours = decoder_->notes(index).colours;
    return wishes.srgb || colours.is_hdr() ? in_srgb(std::move(stored), colours)
                                           : without_profile(std::move(stored), colours);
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
    given_ = std::move(step.how);
    if (std::optional<Picture> shown = to_srgb(*step.stored, given_.colours)) {
      return frame_of(std::move(*shown));
    }
    Picture stored = waiting_.empty() ? std::move(*step.stored) : step.stored->copy();
    return frame_of(without_profile(std::move(stored), given_.colours));
  }

  /// Asides are never shrunk, so only a frame itself is asked for again.
  Picture in_full() override {
    errno = 0;
    return frame_of(in_srgb(decoder_->decode(moment_.value().frame, std::nullopt), given_.colours))
        .picture;
  }

  std::vector<Attachment> attachments() override {
    std::vector<Attachment> found =
        format_.codec->is_video ? decoder_->attachments() : embedded_files(bytes_.whole());
    found.resize(std::min(found.size(), most_attachments + 1));
    return found;
  }

 private:
  struct How {
    Reading reading = Reading::usual;
    ColourSpace colours{};
    int undone = upright;  ///< The decoder's orientation, if `applied` replaces it.
    int applied = upright;
  };
  /// All the steps that wait at one time share their stored picture.
  struct Step {
    std::shared_ptr<Picture> stored;
    How how;
  };

  [[nodiscard]] Frame frame_of(Picture picture) const {
    return {turn_upright(turn_upright(std::move(picture), inverse(given_.undone)), given_.applied),
            static_cast<int>(moment_->frame), moment_->seconds, given_.reading};
  }

  void read_frame() {
    Picture stored = decoder_->decode(moment_->frame, least_);
    Decoder::Notes notes = decoder_->notes(moment_->frame);
    asides_.assign(notes.asides.begin(), notes.asides.end());
    present(std::move(stored), Reading::usual, notes);
  }

  void read_aside() {
    const Decoder::Aside aside = std::move(asides_.front());
    asides_.pop_front();
    if (std::optional<Picture> stored = aside.decode()) {
      present(std::move(*stored), aside.reading, {aside.colours});
      if (aside.is_series) asides_.push_front(aside);
    }
  }

  void present(Picture picture, Reading reading, const Decoder::Notes& notes) {
    const auto stored = std::make_shared<Picture>(std::move(picture));
    waiting_.push_back({stored, {reading, notes.colours}});
    for (const int other : notes.orientations.others()) {
      waiting_.push_back(
          {stored,
           {Reading::other_orientation, notes.colours, notes.orientations.chosen(), other}});
    }
    present_other_colours(stored, notes);
  }

  /// Adds each reading of the colours that is unlike all before it.
  void present_other_colours(const std::shared_ptr<Picture>& stored, const Decoder::Notes& notes) {
    const ColourSpace unmanaged{.has_inks = notes.colours.has_inks};
    if (notes.colours == unmanaged && notes.other_colours.empty()) return;
    const Picture swatches = swatches_of(*stored);
    std::vector<Picture> seen;
    seen.push_back(in_srgb(swatches.copy(), notes.colours));
    const auto consider = [&](const ColourSpace& colours,
                              Reading reading = Reading::other_colours) {
      Picture shown = in_srgb(swatches.copy(), colours);
      if (!std::ranges::all_of(seen, [&](const Picture& each) { return look_unlike(each, shown); }))
        return;
      seen.push_back(std::move(shown));
      waiting_.push_back({stored, {reading, colours}});
    };
    consider(unmanaged, Reading::without_profile);
    std::ranges::for_each(rivals_of(notes.colours), consider);
    for (const ColourSpace& other : notes.other_colours) {
      consider(other);
      std::ranges::for_each(rivals_of(other), consider);
    }
  }

  const Format& format_;
  ByteSource& bytes_;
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
  return std::make_unique<DecodedFrames>(format, bytes, limits);
}

std::string_view to_string(Reading reading) {
  switch (reading) {
    case Reading::usual: break;
    case Reading::other_orientation: return "in another orientation";
    case Reading::without_profile: return "without its colour profile";
    case Reading::other_colours: return "in other colours";
    case Reading::clipped: return "clipped to 8 bits";
    case Reading::uncropped: return "uncropped";
    case Reading::cropped: return "cropped";
    case Reading::other_aspect: return "in another aspect ratio";
    case Reading::one_field: return "in one field";
    case Reading::other_disposal: return "with another disposal";
    case Reading::thumbnail: return "in a thumbnail";
    case Reading::gain_map: return "in a gain map";
    case Reading::subtitle: return "in a subtitle";
    case Reading::attachment: return "in an attached file";
    case Reading::alternative: return "in an alternative picture";
  }
  return "";
}

}  // namespace infer
