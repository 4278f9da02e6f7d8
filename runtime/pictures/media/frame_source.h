#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "infer/picture.h"
#include "pictures/media/picture.h"

namespace infer {

class ByteSource;
struct Format;

struct Extent {
  int width = 0;
  int height = 0;

  [[nodiscard]] int64_t pixels() const { return int64_t{width} * height; }
};

/// If set, a decoder may shrink the upright picture as long as it stays at least this large.
using LeastSize = std::optional<Extent>;

struct Wishes {
  LeastSize least{};
  bool srgb = false;  ///< Applies colour profiles. HDR is tone-mapped in any case.
  int threads = 1;    ///< The most for a decoder to use.
};

/// The ways in which readers differ over a file.
enum class Reading {
  usual,
  other_orientation,
  without_profile,
  other_colours,
  clipped,  ///< Samples of 16 bits, read as if they had 8.
  uncropped,
  cropped,
  other_aspect,
  one_field,
  other_disposal,
  thumbnail,
  gain_map,
  subtitle,
  attachment,
  alternative,  ///< Such as the still picture beside a sequence. It stays the last.
};

/// As a view's name has it, such as "in a thumbnail". Empty for the usual reading.
std::string_view to_string(Reading reading);

/// The place of a file within a file, such as a cover or the video of a motion photo.
struct Attachment {
  int64_t offset = 0;
  int64_t size = 0;
};

inline constexpr std::size_t most_attachments = 16;

struct Frame {
  Picture picture;
  int index = 0;
  double seconds = 0;  ///< From the start until it is shown.
  Reading reading = Reading::usual;
};

/// An open file: its frames one by one, or all that a viewer may be shown of it, in order.
class FrameSource {
 public:
  struct Header {
    int64_t width = 0;  ///< Upright, as is the height.
    int64_t height = 0;
    int64_t frames = 1;  ///< For a video, the count of its packets until the last is decoded.
  };

  FrameSource() = default;
  FrameSource(const FrameSource&) = delete;
  FrameSource& operator=(const FrameSource&) = delete;
  virtual ~FrameSource() = default;

  /// A source that decodes in this process. `bytes` must outlive it.
  static std::unique_ptr<FrameSource> open(const Format& format, ByteSource& bytes,
                                           const PictureLimits& limits);

  /// The reader's own source. It walks attachments too, and its errors start with the file's name.
  static FrameSource& of(PictureReader& reader);

  [[nodiscard]] virtual Header header() const = 0;

  /// One frame, with only the work that it needs. Throws bad_argument if there is no such frame.
  virtual Picture pick(int index, const Wishes& wishes) = 0;

  /// Starts the walk that next() takes.
  virtual void rewind(const Wishes& wishes) = 0;

  /// Each frame's usual reading and then its others; of a video, the frames that stand for the
  /// rest. At the end it gives nothing, or throws bad_image if readers may show still more.
  virtual std::optional<Frame> next() = 0;

  /// What next() gave last, without shrinking.
  virtual Picture in_full() = 0;

  /// Once next() has given nothing: the files within this file, which the walk has left out. They
  /// need other codecs, and so other decoders. There may be one more than `most_attachments`.
  virtual std::vector<Attachment> attachments() { return {}; }
};

}  // namespace infer
