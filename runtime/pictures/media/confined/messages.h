// What a reader and its decoder process say to each other. Both are of one build.
#pragma once

#include <array>

#include "infer/error.h"
#include "pictures/media/frame_source.h"

namespace infer::confined {

/// The decoder's first message. The text of a failure follows.
struct Greeting {
  int64_t address_space = 0;  ///< In use before any picture.
  int filter_error = 0;       ///< The errno with which the kernel refused the filter.
  std::uint32_t failure_size = 0;
  ErrorCode failure{};
};

/// The first request is `open`, and a nudge closes the file.
struct Request {
  enum class Kind { open, pick, first, next, in_full };

  Kind kind{};
  int index = 0;
  Wishes wishes{};
};

/// Follows `open`. The file follows that, unless it is a video.
struct Opening {
  std::array<char, 16> format{};
  std::size_t size = 0;
  PictureLimits limits{};
};

/// The reader trusts no member, so each must have a type in which any bits are valid.
struct Reply {
  enum class Kind {
    nothing,
    frame,  ///< Its pixels follow, and then its alpha.
    error,  ///< Its text follows.
    read,   ///< The process asks for bytes of a video, and the true reply is still to come.
  };

  Kind kind{};
  FrameSource::Header header{};

  int index = 0;
  double seconds = 0;
  Reading reading{};
  Coverage x{};
  Coverage y{};
  int alpha_planes = 0;

  std::array<Attachment, most_attachments + 1> attachments{};  ///< At the end of a walk.
  std::size_t attachment_count = 0;

  ErrorCode error{};
  std::size_t offset = 0;
  std::size_t size = 0;  ///< Of the text, or of the bytes asked for.
};

inline constexpr std::size_t longest_text = 1024;
inline constexpr std::size_t longest_read = std::size_t{1} << 20U;

}  // namespace infer::confined
