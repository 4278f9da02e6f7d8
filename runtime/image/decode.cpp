#include "image/decode.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/file.h"
#include "image/codecs.h"
#include "infer/classifier.h"

namespace infer {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string_view signature;  ///< '?' matches any byte.
  Picture (*decode)(std::span<const std::byte>, const DecodeOptions&) = nullptr;
};

constexpr auto formats = std::to_array<Format>({
    {"JPEG", "\xFF\xD8\xFF", decode_jpeg},
    {"PNG", "\x89PNG\r\n\x1A\n", decode_png},
    {"GIF", "GIF8?a"},
    {"WebP", "RIFF????WEBP"},
    {"BMP", "BM????\0\0\0\0"sv},
    {"TIFF", "II*\0"sv},
    {"TIFF", "MM\0*"sv},
    {"AVIF", "????ftypavi"},
    {"HEIC", "????ftyphei"},
    {"HEIC", "????ftypmif1"},
});

const Format* find_format(std::string_view head) {
  const auto matches = [](char wanted, char byte) { return wanted == '?' || wanted == byte; };
  const auto* format = std::ranges::find_if(formats, [&](const Format& f) {
    return std::ranges::equal(f.signature, head.substr(0, f.signature.size()), matches);
  });
  return format != formats.end() ? format : nullptr;
}

const Format& decodable_format(std::string_view head) {
  const Format* format = find_format(head);
  if (format == nullptr) {
    const std::string_view mistake = failed_download(head);
    if (!mistake.empty()) fail(ErrorCode::bad_image, "not a picture: the file is {}", mistake);
    fail(ErrorCode::bad_image, "not a JPEG or PNG picture");
  }
  if (format->decode == nullptr) {
    fail(ErrorCode::bad_image, "{} pictures are not supported; use JPEG or PNG", format->name);
  }
  return *format;
}

}  // namespace

std::string_view picture_format(std::span<const std::byte> head) noexcept {
  const Format* format = find_format(as_text(head));
  return format != nullptr ? format->name : "";
}

void check_pixel_limit(int64_t width, int64_t height, int64_t max_pixels) {
  if (width * height > max_pixels) {
    fail(ErrorCode::limit_exceeded,
         "the picture is too large: {}x{} is past the limit of {} pixels", width, height,
         max_pixels);
  }
}

Picture decode(std::span<const std::byte> bytes, const DecodeOptions& options) {
  return decodable_format(as_text(bytes)).decode(bytes, options);
}

std::string read_picture_file(const std::filesystem::path& path) {
  const InputFile file(path);
  std::string head = file.read(256);
  decodable_format(head);
  return file.read_all(max_picture_bytes, std::move(head));
}

}  // namespace infer
