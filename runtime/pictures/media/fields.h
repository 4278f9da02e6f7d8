#pragma once

#include <bit>

#include "base/file.h"
#include "pictures/media/decoder.h"

namespace infer {

/// The bytes of a file, or of a part of one. To read past their end is to find the file truncated.
template <std::endian order>
struct Fields {
  std::string_view format;
  Encoded bytes;

  [[nodiscard]] Encoded at(int64_t offset, int64_t size) const {
    if (offset + size > std::ssize(bytes)) fail_truncated(format);
    return bytes.subspan(offset, size);
  }

  /// An unsigned number of up to four bytes.
  [[nodiscard]] int64_t number(int64_t offset, int64_t size) const {
    const Encoded digits = at(offset, size);
    int64_t value = 0;
    for (int64_t i = 0; i < size; ++i) {
      value =
          value * 256 + std::to_integer<int>(digits[order == std::endian::big ? i : size - 1 - i]);
    }
    return value;
  }
};

/// The contents of the first such box among `boxes`, of ISO's base media format. Empty if none.
inline Encoded find_box(Encoded boxes, std::string_view type) {
  const Fields<std::endian::big> file{"file", boxes};
  for (int64_t at = 0, size = 8; size >= 8 && at + 16 <= std::ssize(boxes); at += size) {
    size = file.number(at, 4);
    const int64_t header = size == 1 ? 16 : 8;
    if (size == 1) size = file.number(at + 8, 4) == 0 ? file.number(at + 12, 4) : 0;
    if (as_text(file.at(at + 4, 4)) != type) continue;
    const Encoded rest = boxes.subspan(at + header);
    return size >= header ? rest.first(std::min(size - header, std::ssize(rest))) : rest;
  }
  return {};
}

}  // namespace infer
