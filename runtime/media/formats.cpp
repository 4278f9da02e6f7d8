#include "media/formats.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/file.h"

namespace infer {
namespace {

using namespace std::string_view_literals;

#ifdef INFER_GIF_LIBRARY
constexpr OpenDecoder* gif = open_gif;
#else
constexpr OpenDecoder* gif = nullptr;
#endif
#ifdef INFER_WEBP_LIBRARY
constexpr OpenDecoder* webp = open_webp;
#else
constexpr OpenDecoder* webp = nullptr;
#endif
#ifdef INFER_TIFF_LIBRARY
constexpr OpenDecoder* tiff = open_tiff;
#else
constexpr OpenDecoder* tiff = nullptr;
#endif
#ifdef INFER_AVIF_LIBRARY
constexpr OpenDecoder* avif = open_avif;
#else
constexpr OpenDecoder* avif = nullptr;
#endif
#ifdef INFER_HEIC_LIBRARY
constexpr OpenDecoder* heic = open_heic;
#else
constexpr OpenDecoder* heic = nullptr;
#endif

constexpr auto formats = std::to_array<Format>({
    {"JPEG", "\xFF\xD8\xFF", open_jpeg},
    {"PNG", "\x89PNG\r\n\x1A\n", open_png},
    {"GIF", "GIF8?a", gif},
    {"WebP", "RIFF????WEBP", webp},
    {"BMP", "BM?????????????\0\0\0"sv, open_bmp},  // The second header is under 256 bytes long.
    {"TIFF", "II*\0"sv, tiff},
    {"TIFF", "MM\0*"sv, tiff},
    {"TIFF", "II+\0"sv, tiff},  // BigTIFF.
    {"TIFF", "MM\0+"sv, tiff},
    {"AVIF", "????ftypavi", avif},
    // The brand "mif1" leaves the codec to the compatible brands that follow it.
    {"AVIF", "????ftypmif1????avif", avif},
    {"AVIF", "????ftypmif1????????avif", avif},
    {"AVIF", "????ftypmif1????????????avif", avif},
    {"HEIC", "????ftypmif1", heic},
    {"HEIC", "????ftypmsf1", heic},
    {"HEIC", "????ftyphei", heic},
    {"HEIC", "????ftyphev", heic},
});

const Format* find_format(std::string_view head) {
  const auto matches = [](char wanted, char byte) { return wanted == '?' || wanted == byte; };
  const auto* format = std::ranges::find_if(formats, [&](const Format& f) {
    return std::ranges::equal(f.signature, head.substr(0, f.signature.size()), matches);
  });
  return format != formats.end() ? format : nullptr;
}

}  // namespace

const Format& decodable_format(std::string_view head) {
  const Format* format = find_format(head);
  if (format == nullptr) {
    const std::string_view mistake = failed_download(head);
    if (!mistake.empty()) fail(ErrorCode::bad_image, "not a picture: the file is {}", mistake);
    fail(ErrorCode::bad_image, "not a JPEG, PNG, GIF, WebP, BMP, TIFF, AVIF or HEIC picture");
  }
  if (format->open == nullptr) {
    fail(ErrorCode::bad_image,
         "{} pictures are not supported: infer was built without their library", format->name);
  }
  return *format;
}

std::string_view picture_format(Bytes head) noexcept {
  const Format* format = find_format(as_text(head));
  return format != nullptr ? format->name : "";
}

}  // namespace infer
