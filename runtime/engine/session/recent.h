#pragma once

#include <algorithm>
#include <list>

#include "engine/session/signature.h"

namespace infer {

inline constexpr std::size_t cached_plans = 8;

/// A value for each of the signatures that were asked for most recently.
template <typename Value>
class Recent {
 public:
  struct Entry {
    Signature inputs;
    Value value{};
  };

  /// A new value, which may push out the oldest, unless these inputs have one.
  Value& operator[](const Signature& inputs) {
    const auto known = std::ranges::find(entries_, inputs, &Entry::inputs);
    if (known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
    } else {
      entries_.push_front({inputs});
      if (entries_.size() > cached_plans) entries_.pop_back();
    }
    return entries_.front().value;
  }

  [[nodiscard]] auto begin() { return entries_.begin(); }
  [[nodiscard]] auto end() { return entries_.end(); }

 private:
  std::list<Entry> entries_;  // The latest first.
};

}  // namespace infer
