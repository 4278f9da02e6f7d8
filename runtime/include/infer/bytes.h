#pragma once

#include <cstddef>
#include <ranges>
#include <span>

namespace infer {

/// A view of a file's contents. A string, or a vector, array or span of any kind of byte, converts
/// to it.
class Bytes : public std::span<const std::byte> {
 public:
  Bytes(const void* first, std::size_t count) : span(static_cast<const std::byte*>(first), count) {}

  template <std::ranges::contiguous_range Range>
  requires(sizeof(std::ranges::range_value_t<Range>) == 1) Bytes(const Range& range)
      : Bytes(std::ranges::data(range), std::ranges::size(range)) {}

  /// Deleted, since a string literal is likely a file's name and not its contents.
  template <std::size_t length>
  Bytes(const char (&literal)[length]) = delete;
};

}  // namespace infer
