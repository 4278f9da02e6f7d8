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
  automatic,  ///< Confined for a Moderator, whose files come from strangers. Otherwise in process.
  in_process,
  /// In a child process that can open no file and no connection, and has limits on its memory and
  /// time. A crash there is the picture's error. Idle ones are kept for later pictures.
  confined,
};

/// What a picture may ask for. Past one of these it is refused, with ErrorCode::limit_exceeded, and
/// before a pixel is decoded if its headers tell.
struct PictureLimits {
  /// Of one frame. All frames of a picture together may have ten times as many.
  std::int64_t pixels = 200'000'000;
  int frames = 10'000;  ///< Not for a video.
  std::size_t file_bytes = std::size_t{1} << 30U;
  std::chrono::milliseconds duration = std::chrono::hours(1);  ///< Of a video.
  int views = 20'000;  ///< The runs of a model for one verdict.
  /// The processor time of a confined decoder. A video earns four more seconds for each of its own.
  std::chrono::milliseconds decode_time = std::chrono::seconds(30);
  Decoders decoders = Decoders::automatic;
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

/// An encoded picture or video, whose format is told from its content. Opening it decodes no pixel.
/// One thread at a time may use a reader.
class INFER_API PictureReader {
 public:
  /// Called before each frame, and often while a confined decoder works. To stop, throw an Error.
  using Watch = std::function<void()>;

  /// `bytes` must outlive the reader. Throws bad_image or limit_exceeded.
  explicit PictureReader(Bytes bytes, const PictureLimits& limits = {}, Watch watch = {});

  /// The same for a file or pipe, whose name then starts every error message.
  static PictureReader open(const std::filesystem::path& path, const PictureLimits& limits = {});

  PictureReader(PictureReader&& other) noexcept;
  PictureReader& operator=(PictureReader&& other) noexcept;
  ~PictureReader();

  /// As picture_format() names it.
  [[nodiscard]] std::string_view format() const noexcept;
  [[nodiscard]] bool is_video() const noexcept;

  /// Of the whole file, in hexadecimal.
  [[nodiscard]] std::string sha256();

  /// The upright size. Where frames differ, as the pages of a TIFF may, that of the largest.
  [[nodiscard]] int width() const noexcept;
  [[nodiscard]] int height() const noexcept;

  /// 1 for a still picture. For a video, the count of its packets until the last is decoded.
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
/// "AVIF", "HEIC", "JPEG XL", "MP4", "MOV", "Matroska", "AVI" or "MPEG-PS", whether or not this
/// build decodes it. "MPEG-TS" takes 1,024 bytes. Empty if they announce none.
INFER_API std::string_view picture_format(Bytes head) noexcept;

/// What holds a confined decoder, beyond the limits and the boundary of its process.
struct Confinement {
  bool has_filter = false;  ///< Of system calls.
  std::string reason{};     ///< Why the kernel refused it.
};

// These two throw if no such process can start.
/// Starts one ahead of the first picture, and does not wait for it.
INFER_API void start_decoder();
INFER_API Confinement check_confinement();

/// Ends those that are idle. So does the end of the program, by exit() or from main().
INFER_API void stop_decoders();

/// For a process that is about to end in another way: ends them all, and waits for each. A signal
/// handler may call it. Any thread that then needs a decoder sleeps for ever.
INFER_API void abandon_decoders() noexcept;

}  // namespace infer
