#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace infer::test {

/// Seeded choices for property tests. They are the same with every standard library.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  /// From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_()) % (high - low + 1);
  }

  bool one_in(std::int64_t n) { return between(1, n) == 1; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937 random_;
};

}  // namespace infer::test
