#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/buffer.h"

namespace infer {

/// Allocates a model's many weights side by side, so that they share huge pages. Faulting in
/// ordinary pages would cost several times as much as filling them.
class Slab {
 public:
  /// Uninitialised memory that starts on a cache line. It may outlive the slab, and goes back to
  /// the system with the last copy of `owner`.
  struct Piece {
    std::span<std::byte> bytes;
    std::shared_ptr<const void> owner;
  };

  Piece allocate(std::size_t size);

 private:
  std::shared_ptr<Buffer> region_;
  std::size_t used_ = 0;
};

}  // namespace infer
