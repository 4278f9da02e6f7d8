// A model's memory on the GPU, counted against its limit.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "engine/cuda/device.h"

namespace infer::cuda {

class Heap;

struct ReturnToHeap {
  Heap* heap = nullptr;
  std::size_t bytes = 0;
  void operator()(std::byte* memory) const;
};

using Memory = std::unique_ptr<std::byte, ReturnToHeap>;

inline std::size_t size_of(const Memory& memory) { return memory ? memory.get_deleter().bytes : 0; }

/// Without a device, a Heap only counts bytes, and returns dummy addresses.
class Heap {
 public:
  Heap(const Device* device, std::size_t limit) : device_(device), limit_(limit) {}

  /// Null for 0 bytes. `purpose` completes "for ...".
  Memory allocate(std::size_t bytes, std::string_view purpose);

  /// The largest allocation that would still leave the libraries enough memory.
  [[nodiscard]] std::size_t available() const;
  [[nodiscard]] std::size_t limit() const { return limit_; }

 private:
  friend ReturnToHeap;

  const Device* device_;
  std::size_t limit_;
  std::atomic<std::size_t> taken_ = 0;
};

/// Scratch memory that the steps of a program share.
class Workspace {
 public:
  explicit Workspace(Heap& heap) : heap_(heap) {}

  /// Both may change the address, and discard the contents.
  void resize(std::size_t bytes);
  void grow_to(std::size_t bytes) { resize(std::max(bytes, size_of(memory_))); }

  [[nodiscard]] void* address() const { return memory_.get(); }
  /// The size last asked for, whether or not it was granted.
  [[nodiscard]] std::size_t asked() const { return asked_; }

 private:
  Heap& heap_;
  Memory memory_;
  std::size_t asked_ = 0;
};

}  // namespace infer::cuda
