#pragma once

#include <cstdint>

namespace infer {

/// For as long as it lives, this thread rounds to nearest and traps nothing, whatever the host
/// program has set. Afterwards the host has its mode and its exception flags back.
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
