#include "pictures/media/containers/inventory.h"
#include "pictures/media/containers/read_ahead.h"
#include "pictures/media/fields.h"

namespace infer {

/// A long AVI is a row of RIFF chunks. One that was written to a pipe has all bits of its size set.
Inventory avi_inventory(ByteSource& bytes) {
  ReadAhead file(bytes);
  Inventory found;
  for (int64_t at = 0; at + 8 <= file.size() && as_text(file.at(at, 4)) == "RIFF";) {
    const int64_t size = Fields<std::endian::little>{"AVI", file.at(at, 8)}.number(4, 4);
    found.is_truncated |= std::cmp_not_equal(size, UINT32_MAX) && at + 8 + size > file.size();
    at += 8 + round_up(size, 2);
  }
  return found;
}

}  // namespace infer
