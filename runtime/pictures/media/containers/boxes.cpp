#include "pictures/media/containers/boxes.h"

namespace infer {

std::optional<BoxHeader> BoxHeader::read(Encoded head, int64_t room) {
  if (head.size() < 8) return std::nullopt;
  const BoxFields fields{"file", head};
  int64_t size = fields.number(0, 4);
  const int64_t header_size = size == 1 ? longest : 8;
  if (std::ssize(head) < header_size) return std::nullopt;
  if (size == 1) size = fields.long_number(8);
  if (size == 0) size = room;
  if (size < header_size) return std::nullopt;
  return BoxHeader{as_text(fields.at(4, 4)), header_size, std::min(size, room), size > room};
}

std::optional<IsoBox> take_box(Encoded& boxes) {
  const std::optional<BoxHeader> header = BoxHeader::read(boxes, std::ssize(boxes));
  if (!header) return std::nullopt;
  const Encoded contents = boxes.first(header->size).subspan(header->header_size);
  boxes = boxes.subspan(header->size);
  return IsoBox{header->type, {"file", contents}};
}

Encoded find_box(Encoded boxes, std::initializer_list<std::string_view> path) {
  for (const std::string_view type : path) {
    std::optional<IsoBox> box = take_box(boxes);
    while (box && box->type != type) box = take_box(boxes);
    if (!box) return {};
    boxes = box->contents.bytes;
  }
  return boxes;
}

}  // namespace infer
