// What every format's decoder offers. libjpeg and libpng report errors through a callback that may
// not return. Ours throw: every supported platform unwinds through C frames.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pictures/media/byte_source.h"
#include "pictures/media/colour.h"
#include "pictures/media/frame_source.h"
#include "pictures/media/orientation.h"

namespace infer {

/// A decoder's constructor reads the file's headers and checks them against the limits. It decodes
/// no pixel, unless only that tells the size. The bytes must outlive it. Damage throws bad_image.
class Decoder {
 public:
  using Header = FrameSource::Header;

  struct Moment {
    int64_t frame = 0;
    double seconds = 0;
  };

  /// A picture that some readers show in place of a frame.
  struct Aside {
    Reading reading;
    std::function<std::optional<Picture>()> decode;
    ColourSpace colours{};
    bool is_series = false;  ///< If so, `decode` is called until it gives nothing.
  };

  /// How to show a frame's pixels, and what else readers may show for the frame.
  struct Notes {
    ColourSpace colours{};
    Orientations orientations{};
    std::vector<Aside> asides{};
    std::vector<ColourSpace> other_colours{};  ///< What the file also says of its colours.
  };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  [[nodiscard]] const Header& header() const { return header_; }

  /// Why readers may show something that no frame or aside does. Empty for most files.
  [[nodiscard]] const std::string& dispute() const { return dispute_; }

  /// Those that only the container can find. Others are found by their signatures.
  [[nodiscard]] const std::vector<Attachment>& attachments() const { return attachments_; }

  /// A frame, upright and in its own colours. It may be called again after it throws.
  virtual Picture decode(int64_t frame, LeastSize least) = 0;

  /// Of the frame that was decoded last.
  virtual Notes notes(int64_t /*frame*/) { return {}; }

  /// The next frame that is worth judging, or the first without `previous`. Nothing after the last.
  virtual std::optional<Moment> after(std::optional<Moment> previous);

  virtual void use_threads(int /*count*/) {}

 protected:
  /// How long the file says to show a frame. Pages take no time.
  [[nodiscard]] virtual double seconds_shown(int64_t /*frame*/) const { return 0; }

  /// Takes the size as it is stored, and throws if it is past the limits.
  void set_header(Header stored, int orientation, const PictureLimits& limits);

  Header header_;
  std::string dispute_;
  std::vector<Attachment> attachments_;
};

void check_limits(Decoder::Header header, const PictureLimits& limits);

/// Limits all the pixels that decoding a file produces, which may be more than the file shows.
void check_work(double pixels, const PictureLimits& limits);

/// Whether a crop hides more than the padding that codecs add.
bool hides_much(int64_t stored_pixels, int64_t shown_pixels);

[[noreturn]] void fail_truncated(std::string_view format);
/// Codecs report a failed allocation as damage, so this throws std::bad_alloc if errno shows one.
[[noreturn]] void fail_damaged(std::string_view format, std::string_view cause);
/// For a part of a file that a viewer may be shown, and that infer cannot decode.
[[noreturn]] void fail_unjudged(std::string_view format, std::string_view part);
[[noreturn]] void fail_frame_limit(const PictureLimits& limits);

struct Codec {
  std::unique_ptr<Decoder> (*open)(ByteSource& bytes, const PictureLimits& limits);
  /// Loads the codec's library ahead of `open`. Null if the library is linked.
  void (*load)() = nullptr;
  bool is_video = false;
};

template <typename Kind>
std::unique_ptr<Decoder> open_whole(ByteSource& bytes, const PictureLimits& limits) {
  return std::make_unique<Kind>(bytes.whole(), limits);
}

// Each is defined in a file of its own. All but the first three are optional.
extern const Codec bmp_codec, jpeg_codec, png_codec;
extern const Codec avif_codec, gif_codec, heic_codec, jxl_codec, tiff_codec, video_codec,
    webp_codec;

}  // namespace infer
