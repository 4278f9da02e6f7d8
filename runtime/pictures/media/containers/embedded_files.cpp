#include <algorithm>

#include "pictures/media/containers/boxes.h"
#include "pictures/media/containers/inventory.h"

namespace infer {
namespace {

/// The length of the ISO file that `bytes` start with, or 0 if it holds no track or item.
int64_t iso_file_length(Encoded bytes) {
  const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  constexpr int most_before_content = 16;
  bool has_content = false;
  int64_t length = 0;
  int count = 0;
  while (const auto box = BoxHeader::read(bytes.subspan(length), std::ssize(bytes) - length)) {
    if (!std::ranges::all_of(box->type, is_printable) || (length > 0 && box->type == "ftyp")) break;
    // Text that trails a file reads as a box of a gigabyte or more.
    if (box->is_cut_short && has_content && box->type != "mdat" && box->type != "moof") break;
    has_content |= box->type == "moov" || box->type == "meta" || box->type == "mdat";
    has_content |= ++count > most_before_content;  // So no false start costs a long walk.
    length += box->size;
  }
  return has_content ? length : 0;
}

}  // namespace

std::vector<Attachment> embedded_files(Encoded picture) {
  using namespace std::string_view_literals;
  constexpr auto npos = std::string_view::npos;
  const std::string_view text = as_text(picture);
  std::vector<Attachment> found;
  // The box that names a file's type is shorter than 256 bytes. The picture's own comes first.
  for (std::size_t at = 5; found.size() <= most_attachments && (at = text.find("ftyp", at)) != npos;
       ++at) {
    const std::size_t start = at - 4;
    const int64_t length =
        text.substr(start, 3) == "\0\0\0"sv ? iso_file_length(picture.subspan(start)) : 0;
    if (length > 0) found.push_back({static_cast<int64_t>(start), length});
  }
  for (std::size_t at = 0; (at = text.find("\x1A\x45\xDF\xA3", at)) != npos; ++at) {
    const std::string_view header = text.substr(at, 64);
    if (header.find("webm") == npos && header.find("matroska") == npos) continue;
    found.push_back({static_cast<int64_t>(at), static_cast<int64_t>(text.size() - at)});
    break;
  }
  return found;
}

}  // namespace infer
