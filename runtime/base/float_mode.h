#pragma once

#include <cstdint>

namespace infer {

/// While this object lives, its thread rounds to nearest and traps no floating-point exception,
/// whatever the host program has set. The destructor restores the host's mode and exception flags.
class FloatMode {
 public:
  /// Denormals can make a network thirty times slower, and are too small to move its answer.
  enum class Denormals { kept, flushed };

  explicit FloatMode(Denormals denormals = Denormals::kept);
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode();

 private:
  std::uint64_t control_ = 0;
#if defined(__aarch64__)
  std::uint64_t status_ = 0;
#endif
};

}  // namespace infer
