#pragma once

#include <optional>

#include "base/buffer.h"

namespace infer {

/// Host memory that a session's executors use in turn. It outlasts them, so a change of plan
/// neither allocates nor touches new pages.
class SharedArena {
 public:
  /// At least `size` bytes, whose contents are undefined. They last until the next call.
  std::byte* reserve(std::size_t size) {
    if (!memory_ || memory_->size() < size) memory_.emplace(size);
    return memory_->data();
  }

  /// Frees the memory if there is much of it, and far more than `size`.
  void trim_to(std::size_t size) {
    constexpr std::size_t negligible = std::size_t{64} << 20U;
    if (memory_ && memory_->size() > negligible + 2 * size) memory_.reset();
  }

 private:
  std::optional<Buffer> memory_;
};

}  // namespace infer
