// What every format's decoder offers. libjpeg and libpng report errors through a callback that may
// not return. Ours throw: every supported platform unwinds through C frames.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "infer/picture.h"
#include "media/picture.h"

namespace infer {

struct Extent {
  int width = 0;
  int height = 0;
};

/// If set, a decoder may shrink the upright picture as long as it stays at least this large.
using LeastSize = std::optional<Extent>;

/// Making one reads a file's headers and checks them against the limits, but decodes no pixel. The
/// bytes must outlive it. Damage is bad_image.
class Decoder {
 public:
  struct Header {
    int64_t width = 0;  ///< Upright, as is the height.
    int64_t height = 0;
    int64_t frames = 1;
  };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  [[nodiscard]] const Header& header() const { return header_; }

  /// A frame as a viewer shows it: upright, and over white. It may be called again after it throws.
  virtual Picture decode(int64_t frame, LeastSize least) = 0;

  /// How long the file says to show a frame. Pages take no time.
  [[nodiscard]] virtual double seconds_shown(int64_t /*frame*/) const { return 0; }

 protected:
  /// Takes the size as it is stored, and throws if it is past the limits.
  void set_header(Header stored, int orientation, const PictureLimits& limits);

 private:
  Header header_;
};

void check_limits(Decoder::Header header, const PictureLimits& limits);

[[noreturn]] void fail_truncated(std::string_view format);
[[noreturn]] void fail_damaged(std::string_view format, std::string_view cause);
[[noreturn]] void fail_frame_limit(const PictureLimits& limits);

using Encoded = std::span<const std::byte>;
using OpenDecoder = std::unique_ptr<Decoder>(Encoded bytes, const PictureLimits& limits);

// A file each. Those of the second line are optional, and load their library on first use.
OpenDecoder open_bmp, open_jpeg, open_png;
OpenDecoder open_avif, open_gif, open_heic, open_tiff, open_webp;

}  // namespace infer
