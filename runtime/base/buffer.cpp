#include "base/buffer.h"

#include <sys/mman.h>

#include "base/error.h"

namespace infer {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

}  // namespace

Buffer::Buffer(std::size_t size) : size_(size) {
  const bool huge = size >= huge_page;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? huge_page : alignment, size > 0 ? size : 1) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  }
  data_.reset(static_cast<std::byte*>(memory));
  // Only advice: strided walks over a feature map miss the TLB far less on huge pages.
  if (huge) madvise(memory, size / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace infer
