#include "base/buffer.h"

#include "base/error.h"
#include "base/os/memory.h"

namespace infer {

// Aligns by hand, without posix_memalign(). Once small allocations surround a freed aligned block,
// glibc cannot reuse it for the next request of the same size and alignment, and a long run then
// grows by hundreds of megabytes.
Buffer::Buffer(std::size_t size) : size_(size) {
  const bool huge = size >= huge_page_size;
  const std::size_t boundary = huge ? huge_page_size : alignment;
  std::size_t room = size + boundary;
  memory_.reset(room > size ? std::malloc(room) : nullptr);
  if (!memory_) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  void* start = memory_.get();
  data_ = static_cast<std::byte*>(std::align(boundary, size, start, room));
  // Strided walks over a feature map miss the TLB far less on huge pages.
  if (huge) prefer_huge_pages({data_, size});
}

}  // namespace infer
