#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "infer/bytes.h"
#include "infer/export.h"

namespace infer {

/// What a picture may ask for. Past one of these it is refused, with ErrorCode::limit_exceeded,
/// before a pixel is decoded.
struct PictureLimits {
  /// Of one frame. All frames together may have ten times as many.
  std::int64_t pixels = 200'000'000;
  int frames = 10'000;
  std::size_t file_bytes = std::size_t{1} << 30U;
};

/// A view of 8-bit pixels, from the top left.
struct Pixels {
  /// Of the bytes in a pixel. Alpha is not premultiplied, and what is transparent counts as white.
  enum class Order { rgb, bgr, rgba, bgra, gray };

  const std::uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  /// The bytes from the start of one row to that of the next. 0 means that rows have no padding.
  std::ptrdiff_t stride = 0;
  Order order = Order::rgb;
};

/// An encoded picture, whose format is told from its content. Opening it decodes no pixel. One
/// thread at a time may use a reader.
class INFER_API PictureReader {
 public:
  /// `bytes` must outlive the reader. Throws bad_image or limit_exceeded.
  explicit PictureReader(Bytes bytes, const PictureLimits& limits = {});

  /// The same for a file or pipe, whose name then starts every error message.
  static PictureReader open(const std::filesystem::path& path, const PictureLimits& limits = {});

  PictureReader(PictureReader&& other) noexcept;
  PictureReader& operator=(PictureReader&& other) noexcept;
  ~PictureReader();

  /// As picture_format() names it.
  [[nodiscard]] std::string_view format() const noexcept;

  /// The upright size. Where frames differ, as the pages of a TIFF may, that of the largest.
  [[nodiscard]] int width() const noexcept;
  [[nodiscard]] int height() const noexcept;

  /// 1 for a still picture.
  [[nodiscard]] int frames() const noexcept;

  /// A frame as a viewer shows it: upright, composed with those before it, and over white. The
  /// pixels are RGB, and last until the next call. Frames may be asked for in any order, but rising
  /// order is the cheapest. Throws bad_image if the data is damaged.
  Pixels frame(int index);

 private:
  friend class FrameSource;
  class INFER_HIDDEN State;
  INFER_HIDDEN explicit PictureReader(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// The format that a file's first 32 bytes announce: "JPEG", "PNG", "GIF", "WebP", "BMP", "TIFF",
/// "AVIF" or "HEIC", whether or not this build decodes it. Empty if they announce none.
INFER_API std::string_view picture_format(Bytes head) noexcept;

}  // namespace infer
