#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "infer/bytes.h"
#include "infer/export.h"

namespace infer {

/// Where a file's codec runs.
enum class Decoders {
  automatic,  ///< Confined for a Moderator, whose files are untrusted. Otherwise in process.
  in_process,
  /// In a sandboxed child process, which can open no file or connection and has limited memory and
  /// time. If the child crashes, only that picture gets an error. Idle children are reused for
  /// later pictures.
  confined,
};

/// Limits on a picture or video. One that exceeds a limit is refused with
/// ErrorCode::limit_exceeded, before any pixel is decoded if its headers show the excess.
struct PictureLimits {
  /// The pixels in one frame. All frames of a picture together may have ten times as many.
  std::int64_t pixels = 200'000'000;
  int frames = 10'000;  ///< Does not apply to videos.
  std::size_t file_bytes = std::size_t{1} << 30U;
  std::chrono::milliseconds duration = std::chrono::hours(1);  ///< The length of a video.
  int views = 20'000;  ///< The runs of a model for one verdict.
  /// The CPU time of a confined decoder. A video gets four more seconds for each second of its
  /// length.
  std::chrono::milliseconds decode_time = std::chrono::seconds(30);
  Decoders decoders = Decoders::automatic;
};

/// A view of 8-bit pixels, from the top left.
struct Pixels {
  /// The order of a pixel's bytes. Alpha is not premultiplied, and is composited over white.
  enum class Order { rgb, bgr, rgba, bgra, gray };

  const std::uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  /// The bytes from the start of one row to that of the next. 0 means that rows have no padding.
  std::ptrdiff_t stride = 0;
  Order order = Order::rgb;
};

/// Reads an encoded picture or video, whose format is detected from its content. Opening a reader
/// decodes no pixels. Only one thread at a time may use a reader.
class INFER_API PictureReader {
 public:
  /// Called before each frame, and often while a confined decoder works. To cancel the decoding,
  /// throw an Error from it.
  using Watch = std::function<void()>;

  /// `bytes` must outlive the reader. Throws bad_image or limit_exceeded.
  explicit PictureReader(Bytes bytes, const PictureLimits& limits = {}, Watch watch = {});

  /// Opens a file or pipe. Every error message from this reader starts with `path`.
  static PictureReader open(const std::filesystem::path& path, const PictureLimits& limits = {});

  PictureReader(PictureReader&& other) noexcept;
  PictureReader& operator=(PictureReader&& other) noexcept;
  ~PictureReader();

  /// The format's name, as picture_format() gives it.
  [[nodiscard]] std::string_view format() const noexcept;
  [[nodiscard]] bool is_video() const noexcept;

  /// The SHA-256 of the whole file, in hexadecimal.
  [[nodiscard]] std::string sha256();

  /// The upright size. If frames differ in size, as the pages of a TIFF may, the largest frame's.
  [[nodiscard]] int width() const noexcept;
  [[nodiscard]] int height() const noexcept;

  /// 1 for a still picture. For a video, the count of its packets until the last is decoded.
  [[nodiscard]] int frames() const noexcept;

  /// Decodes a frame as a viewer shows it: upright, and composited over the earlier frames and over
  /// white. The pixels are RGB, and are valid until the next call. Frames may be read in any order,
  /// but ascending order is the fastest. Throws bad_image if the data is damaged.
  Pixels frame(int index);

 private:
  friend class FrameSource;
  class INFER_HIDDEN State;
  INFER_HIDDEN explicit PictureReader(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// The format that a file's first 32 bytes announce: "JPEG", "PNG", "GIF", "WebP", "BMP", "TIFF",
/// "AVIF", "HEIC", "JPEG XL", "MP4", "MOV", "Matroska", "AVI" or "MPEG-PS", whether or not this
/// build decodes it. "MPEG-TS" takes 1,024 bytes. Empty if they announce none.
INFER_API std::string_view picture_format(Bytes head) noexcept;

/// Whether a confined decoder is sandboxed, on top of its own process and its resource limits.
struct Confinement {
  bool has_filter = false;  ///< A system-call filter is in force.
  std::string reason{};     ///< If not, why the kernel refused the filter.
};

// These two throw if a decoder process cannot start.

/// Starts a confined decoder ahead of the first picture, and does not wait for it to be ready.
INFER_API void start_decoder();
INFER_API Confinement check_confinement();

/// Stops the idle decoders. This also happens when the program calls exit() or returns from main().
INFER_API void stop_decoders();

/// Stops all decoders, idle or busy, and waits for each to end. Call it just before the process
/// ends without exit(), as on a signal: it is safe in a signal handler. Afterwards, any thread that
/// needs a decoder blocks for ever.
INFER_API void abandon_decoders() noexcept;

}  // namespace infer
