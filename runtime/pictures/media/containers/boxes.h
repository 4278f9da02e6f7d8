// The boxes of ISO's base media format, which MP4, MOV, AVIF and HEIC share.
#pragma once

#include <initializer_list>
#include <optional>

#include "pictures/media/fields.h"

namespace infer {

using BoxFields = Fields<std::endian::big>;

struct BoxHeader {
  static constexpr int64_t longest = 16;

  /// `head` starts at the box, and `room` is the number of bytes from there to the end of the box's
  /// parent. Nothing if no box starts there.
  static std::optional<BoxHeader> read(Encoded head, int64_t room);

  std::string_view type;
  int64_t header_size = 0;
  int64_t size = 0;  ///< With the header, and no more than the room.
  bool is_cut_short = false;
};

struct IsoBox {
  std::string_view type;
  BoxFields contents;
};

/// Removes the first box from `boxes`. Nothing after the last.
std::optional<IsoBox> take_box(Encoded& boxes);

/// The contents of the first box at a path of nested types. Empty if there is none.
Encoded find_box(Encoded boxes, std::initializer_list<std::string_view> path);

/// Empty if there are not so many bytes to skip.
inline Encoded after_bytes(Encoded bytes, std::size_t count) {
  return bytes.subspan(std::min(count, bytes.size()));
}

}  // namespace infer
