#include "base/slab.h"

#include "base/arithmetic.h"
#include "base/os/memory.h"

namespace infer {
namespace {

constexpr std::size_t region_size = std::size_t{64} << 20U;  // Only what is touched takes memory.
constexpr std::size_t smallest_piece = std::size_t{16} << 10U;

}  // namespace

Slab::Piece Slab::allocate(std::size_t size) {
  if (size < smallest_piece || size > region_size) {
    const auto buffer = std::make_shared<Buffer>(size);
    return {{buffer->data(), size}, buffer};
  }
  if (!region_ || size > region_size - used_) {
    region_ = std::make_shared<Buffer>(region_size);
    used_ = 0;
  }
  const std::span bytes(region_->data() + used_, size);
  used_ += round_up(std::ssize(bytes), Buffer::alignment);
  return {bytes, {bytes.data(), [region = region_, bytes](const void*) { discard_pages(bytes); }}};
}

}  // namespace infer
