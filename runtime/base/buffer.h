#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace infer {

/// Uninitialised memory that starts on a cache line.
class Buffer {
 public:
  static constexpr std::size_t alignment = 64;

  explicit Buffer(std::size_t size);

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  template <typename T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  std::unique_ptr<void, Free> memory_;
  std::byte* data_;
  std::size_t size_;
};

}  // namespace infer
