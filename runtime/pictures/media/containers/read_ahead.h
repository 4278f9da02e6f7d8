#pragma once

#include <algorithm>
#include <vector>

#include "pictures/media/byte_source.h"

namespace infer {

/// Serves many small reads with few large ones, since a confined decoder asks its parent for each.
class ReadAhead {
 public:
  /// `bytes` must outlive it.
  explicit ReadAhead(ByteSource& bytes) : bytes_(bytes) {}

  [[nodiscard]] int64_t size() const { return static_cast<int64_t>(bytes_.size()); }

  /// Fewer bytes at the end of the file. They last until the next call.
  Encoded at(int64_t offset, int64_t count) {
    constexpr int64_t least_read = 64 << 10;
    count = std::min(count, size() - offset);
    if (count <= 0) return {};
    if (offset < start_ || offset + count > start_ + std::ssize(window_)) {
      start_ = offset;
      window_.resize(std::min(std::max(count, least_read), size() - offset));
      bytes_.read(offset, window_);
    }
    return Encoded(window_).subspan(offset - start_, count);
  }

 private:
  ByteSource& bytes_;
  int64_t start_ = 0;
  std::vector<std::byte> window_;
};

}  // namespace infer
