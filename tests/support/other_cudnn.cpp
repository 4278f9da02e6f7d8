// Answers as a cuDNN that was built for CUDA 11 would.
#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) std::size_t cudnnGetVersion() { return 90100; }
extern "C" __attribute__((visibility("default"))) std::size_t cudnnGetCudartVersion() {
  return 11080;
}
// NOLINTEND(readability-identifier-naming)
