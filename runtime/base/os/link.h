#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/os/file.h"

namespace infer {

/// One end of a link between a process and its confined child. Both ends see one window of shared
/// memory, and send each other 32-bit words. Neither can resize the window or block the other.
class Link {
 public:
  static constexpr std::size_t window_size = std::size_t{4} << 20U;

  /// The descriptors that the child inherits.
  struct FarEnd {
    File words;
    File window;
  };

  /// Returns the parent's end, and the far end to give to a Child. Throws std::system_error.
  static std::pair<Link, FarEnd> create();

  /// The child's end.
  static Link to_parent();

  [[nodiscard]] std::byte* window() const { return window_.get(); }

  /// Never blocks. False if the other end is closed, or has stopped reading and its queue is full.
  [[nodiscard]] bool send(std::uint32_t word) const noexcept;

  /// Waits for a word. Returns nothing if the other end is closed.
  [[nodiscard]] std::optional<std::uint32_t> receive() const;

  /// Waits for up to `time`, and returns whether receive() would return at once.
  [[nodiscard]] bool is_ready(std::chrono::milliseconds time) const;

 private:
  struct Unmap {
    void operator()(std::byte* window) const;
  };

  Link(File words, const File& window);

  File words_;
  std::unique_ptr<std::byte, Unmap> window_;
};

}  // namespace infer
