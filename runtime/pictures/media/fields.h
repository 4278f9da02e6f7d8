#pragma once

#include <bit>

#include "base/file.h"
#include "pictures/media/decoder.h"

namespace infer {

/// Reads numbers from some bytes of a file. A read past their end throws: the file is truncated.
template <std::endian order>
struct Fields {
  /// Larger than any file or length, and yet safe to add to.
  static constexpr int64_t largest = int64_t{1} << 60;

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

  /// An unsigned number of eight bytes, or `largest` if that is less.
  [[nodiscard]] int64_t long_number(int64_t offset) const {
    const int64_t high = number(offset + (order == std::endian::big ? 0 : 4), 4);
    const int64_t low = number(offset + (order == std::endian::big ? 4 : 0), 4);
    return high < largest >> 32 ? (high << 32) + low : largest;
  }
};

}  // namespace infer
