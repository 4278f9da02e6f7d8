#include "pictures/media/formats.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/file.h"

namespace infer {
namespace {

using namespace std::string_view_literals;

#ifdef INFER_GIF_LIBRARY
constexpr const Codec* gif = &gif_codec;
#else
constexpr const Codec* gif = nullptr;
#endif
#ifdef INFER_WEBP_LIBRARY
constexpr const Codec* webp = &webp_codec;
#else
constexpr const Codec* webp = nullptr;
#endif
#ifdef INFER_TIFF_LIBRARY
constexpr const Codec* tiff = &tiff_codec;
#else
constexpr const Codec* tiff = nullptr;
#endif
#ifdef INFER_AVIF_LIBRARY
constexpr const Codec* avif = &avif_codec;
#else
constexpr const Codec* avif = nullptr;
#endif
#ifdef INFER_HEIC_LIBRARY
constexpr const Codec* heic = &heic_codec;
#else
constexpr const Codec* heic = nullptr;
#endif
#ifdef INFER_JXL_LIBRARY
constexpr const Codec* jxl = &jxl_codec;
#else
constexpr const Codec* jxl = nullptr;
#endif
#ifdef INFER_VIDEO_LIBRARY
constexpr const Codec* video = &video_codec;
#else
constexpr const Codec* video = nullptr;
#endif

constexpr auto formats = std::to_array<Format>({
    {"JPEG", "\xFF\xD8\xFF", &jpeg_codec},
    {"PNG", "\x89PNG\r\n\x1A\n", &png_codec},
    {"GIF", "GIF8?a", gif},
    {"WebP", "RIFF????WEBP", webp},
    {"BMP", "BM?????????????\0\0\0"sv, &bmp_codec},  // The second header is under 256 bytes long.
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
    {"JPEG XL", "\xFF\x0A", jxl},
    {"JPEG XL", "\0\0\0\x0CJXL \r\n\x87\n"sv, jxl},
    {"", "????ftypM4A ", nullptr},  // Sound alone.
    {"MOV", "????ftypqt  ", video},
    {"MP4", "????ftyp", video},
    {"MP4", "\0???styp"sv, video},
    {"MOV", "\0???moov"sv, video},  // From before files named their type.
    {"MOV", "????mdat", video},
    {"MOV", "\0???wide"sv, video},
    {"MOV", "\0???free"sv, video},
    {"MOV", "\0???skip"sv, video},
    {"Matroska", "\x1A\x45\xDF\xA3", video},  // And WebM.
    {"AVI", "RIFF????AVI ", video},
    {"MPEG-PS", "\0\0\1\xBA"sv, video},
    {"MPEG-TS", "G", video, 188},
    {"MPEG-TS", "????G", video, 192},  // Camcorders and Blu-ray put a time before each packet.
});

bool is_announced(const Format& format, std::string_view head) {
  const auto has_signature_at = [&](std::size_t at) {
    return std::ranges::equal(
        format.signature, head.substr(at, format.signature.size()),
        [](char wanted, char byte) { return wanted == '?' || wanted == byte; });
  };
  if (format.period == 0) return has_signature_at(0);
  constexpr std::size_t least_packets = 3;
  const std::size_t packets = std::min(head.size(), format_head) / format.period;
  for (std::size_t i = 0; i < packets; ++i) {
    if (!has_signature_at(i * format.period)) return false;
  }
  return packets >= least_packets;
}

const Format* find_format(std::string_view head) {
  const auto* format =
      std::ranges::find_if(formats, [&](const Format& f) { return is_announced(f, head); });
  return format != formats.end() && !format->name.empty() ? format : nullptr;
}

const Format& if_built(const Format* format) {
  if (format->codec == nullptr) {
    fail(ErrorCode::bad_image,
         "{} pictures are not supported: infer was built without their library", format->name);
  }
  return *format;
}

}  // namespace

const Format& format_named(std::string_view name) {
  const auto* format = std::ranges::find(formats, name, &Format::name);
  if (format == formats.end()) fail(ErrorCode::bad_argument, "there is no format {}", name);
  return if_built(format);
}

const Format& decodable_format(std::string_view head) {
  if (const Format* format = find_format(head)) return if_built(format);
  const std::string_view mistake = failed_download(head);
  if (!mistake.empty()) fail(ErrorCode::bad_image, "not a picture: the file is {}", mistake);
  fail(ErrorCode::bad_image,
       "not a JPEG, PNG, GIF, WebP, BMP, TIFF, AVIF, HEIC or JPEG XL picture, nor an MP4, MOV, "
       "WebM, "
       "MKV, AVI or MPEG video");
}

std::string_view picture_format(Bytes head) noexcept {
  const Format* format = find_format(as_text(head));
  return format != nullptr ? format->name : "";
}

}  // namespace infer
