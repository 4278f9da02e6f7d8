#pragma once

#include <algorithm>
#include <list>

#include "engine/session/signature.h"

namespace infer {

/// A value for each of the signatures that were asked for most recently.
template <typename Value>
class Recent {
 public:
  struct Entry {
    Signature inputs;
    Value value{};
  };

  /// A new value, unless these inputs have one.
  Value& operator[](const Signature& inputs) {
    const auto known = std::ranges::find(entries_, inputs, &Entry::inputs);
    if (known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
    } else {
      entries_.push_front({inputs});
    }
    return entries_.front().value;
  }

  /// Keeps the latest `least` values, and as many more as fit `limit` bytes together with those.
  template <typename Bytes>
  void trim(std::size_t limit, std::size_t least, const Bytes& bytes_of) {
    constexpr std::size_t least_bytes = 32 << 10;  // Keeps the list short enough to search.
    std::size_t count = 0;
    std::size_t bytes = 0;
    entries_.remove_if([&](const Entry& entry) {
      bytes += std::max(bytes_of(entry.value), least_bytes);
      return ++count > least && bytes > limit;
    });
  }

  [[nodiscard]] auto begin() { return entries_.begin(); }
  [[nodiscard]] auto end() { return entries_.end(); }

 private:
  std::list<Entry> entries_;  // The latest first.
};

}  // namespace infer
