#pragma once

#include <bit>

#include "media/decoder.h"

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

}  // namespace infer
