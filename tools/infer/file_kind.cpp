#include "file_kind.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "base/text.h"
#include "infer/picture.h"

namespace infer::cli {
namespace {

using namespace std::string_view_literals;

bool is_among(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    if (take_until(words, ' ') == word) return true;
  }
  return false;
}

bool is_shown_elsewhere(std::string_view head) {
  const auto has = [&](std::string_view mark) { return head.find(mark) != std::string_view::npos; };
  const bool is_markup = head.substr(0, 16).find('<') != std::string_view::npos;
  const bool is_icon =
      head.starts_with("\0\0\1\0"sv) && head.size() > 22 && head[4] != 0 && head[5] == 0;
  return (is_markup && has("<svg")) || is_icon || head.starts_with("%PDF-") ||
         head.starts_with("FLV\1") || head.starts_with("\x30\x26\xB2\x75") ||  // ASF, as in WMV.
         (head.starts_with("OggS") && has("theora"));
}

}  // namespace

FileKind kind_by_name(const std::filesystem::path& path) {
  // macOS leaves a "._name.jpg" of attributes beside each file that it copies.
  if (path.filename().string().starts_with("._")) return FileKind::other;
  const std::string extension = lower_case(path.extension().string());
  if (is_among(extension,
               ".apng .avif .bmp .gif .heic .heif .hif .jfif .jpeg .jpg .jxl .mpo .png .tif .tiff "
               ".webp")) {
    return FileKind::picture;
  }
  return is_among(extension,
                  ".3gp .avi .cur .flv .ico .jp2 .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv "
                  ".pdf .psd "
                  ".svg .svgz .vob .webm .wmv")
             ? FileKind::shown
             : FileKind::other;
}

FileKind kind_by_content(const std::filesystem::path& path) {
  std::array<char, 1024> bytes{};
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), bytes.size()) && !file.eof()) return FileKind::picture;
  const std::string_view head(bytes.data(), file.gcount());
  const std::string_view format = picture_format(head);
  if (format.empty()) return is_shown_elsewhere(head) ? FileKind::shown : FileKind::other;
  return is_among(format, "MP4 MOV Matroska AVI MPEG-PS MPEG-TS") ? FileKind::shown
                                                                  : FileKind::picture;
}

}  // namespace infer::cli
