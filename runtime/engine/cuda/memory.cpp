#include "engine/cuda/memory.h"

#include <algorithm>
#include <bit>

namespace infer::cuda {

void ReturnToHeap::operator()(std::byte* memory) const {
  if (heap->device_ != nullptr) Destroy<&DriverApi::cuMemFree_v2>{}(device_pointer(memory));
  heap->taken_ -= bytes;
}

Memory Heap::allocate(std::size_t bytes, std::string_view purpose) {
  if (bytes == 0) return {};
  const std::string action = fmt::format("allocate {} for {}", size_text(bytes), purpose);
  if (bytes > limit_ - taken_) {
    fault(Fault::Kind::out_of_memory, "cannot {}: {} of the GPU memory limit of {} are in use",
          action, size_text(taken_), size_text(limit_));
  }
  alignas(256) static std::byte nowhere;
  CUdeviceptr address = device_pointer(&nowhere);
  if (device_ != nullptr) check(cu().cuMemAlloc_v2(&address, bytes), action);
  taken_ += bytes;
  return {std::bit_cast<std::byte*>(address), {this, bytes}};
}

std::size_t Heap::available() const {
  // Kernels are loaded at their first launch, and CUDA graphs take memory too.
  constexpr std::size_t reserve = std::size_t{64} << 20U;
  const std::size_t allowed = limit_ - taken_;
  if (device_ == nullptr) return allowed;
  return std::min(allowed, std::max(Device::free_bytes(), reserve) - reserve);
}

void Workspace::resize(std::size_t bytes) {
  asked_ = bytes;
  if (bytes == size_of(memory_)) return;
  memory_.reset();  // Free first, so that the old and new buffers never coexist.
  memory_ = heap_.allocate(bytes, "the workspace");
}

}  // namespace infer::cuda
