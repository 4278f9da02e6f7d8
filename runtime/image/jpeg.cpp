#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>
#include <vector>

// These need <cstdio> first, and come in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/error.h"
#include "base/file.h"
#include "image/codecs.h"
#include "image/orientation.h"

namespace infer {
namespace {

/// Real files have about ten. Each costs a pass over the picture, and takes only a few bytes.
constexpr int max_scans = 256;

[[noreturn]] void throw_error(j_common_ptr common) {
  if (common->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  std::array<char, JMSG_LENGTH_MAX> message{};
  common->err->format_message(common, message.data());
  fail(ErrorCode::bad_image, "the JPEG cannot be decoded: {}", message.data());
}

/// Whether the scan being read completes the picture.
bool in_last_scan(const jpeg_decompress_struct& decoder) {
  if (decoder.progressive_mode == FALSE) {
    return decoder.input_scan_number == 1 && decoder.comps_in_scan == decoder.num_components;
  }
  // These count the low bits that each coefficient will still lack after this scan.
  return decoder.coef_bits != nullptr &&
         std::all_of(decoder.coef_bits, decoder.coef_bits + decoder.num_components,
                     [](const auto& bits) { return std::ranges::count(bits, 0) == DCTSIZE2; });
}

/// libjpeg only warns of missing data, and paints it grey. Other warnings, such as stray bytes
/// between markers, cost no pixel.
void check_warning(j_common_ptr common, int level) {
  if (level >= 0) return;
  const auto* decoder = reinterpret_cast<j_decompress_ptr>(common);
  switch (common->err->msg_code) {
    case JWRN_JPEG_EOF:
      // The file may lack only its end marker. If Huffman codes are missing too, we hear of it.
      if (decoder->arith_code == FALSE && in_last_scan(*decoder)) return;
      [[fallthrough]];
    case JWRN_HIT_MARKER:
    case JWRN_MUST_RESYNC: fail(ErrorCode::bad_image, "the JPEG is truncated: its data ends early");
    case JWRN_HUFF_BAD_CODE: throw_error(common);
    default: return;
  }
}

void check_scans(j_common_ptr common) {
  if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > max_scans) {
    fail(ErrorCode::limit_exceeded, "the JPEG is past the limit of {} scans", max_scans);
  }
}

struct Decoder : jpeg_decompress_struct {
  Decoder() : jpeg_decompress_struct{} {
    err = jpeg_std_error(&errors);
    errors.error_exit = throw_error;
    errors.emit_message = check_warning;
    jpeg_create_decompress(this);
    monitor.progress_monitor = check_scans;
    progress = &monitor;
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(this); }

  jpeg_error_mgr errors{};
  jpeg_progress_mgr monitor{};
};

int orientation_of(const Decoder& decoder) {
  constexpr std::string_view prefix("Exif\0\0", 6);
  for (const auto* marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    const auto bytes = std::as_bytes(std::span(marker->data, marker->data_length));
    if (as_text(bytes).starts_with(prefix)) return exif_orientation(bytes.subspan(prefix.size()));
  }
  return upright;
}

/// libjpeg can shrink by 2, 4 or 8 for less work than none, by dropping high frequencies.
int largest_reduction(const Decoder& decoder, int orientation, Preprocessing::Size least) {
  if (swaps_axes(orientation)) std::swap(least.width, least.height);
  int reduction = DCTSIZE;
  while (reduction > 1 && (decoder.image_width < int64_t{least.width} * reduction ||
                           decoder.image_height < int64_t{least.height} * reduction)) {
    reduction /= 2;
  }
  return reduction;
}

/// CMYK files hold the complement of each ink, as Adobe wrote them, so white is 255.
void read_cmyk_row(Decoder& decoder, std::vector<JSAMPLE>& inks, std::uint8_t* rgb) {
  JSAMPROW row = inks.data();
  jpeg_read_scanlines(&decoder, &row, 1);
  for (std::size_t i = 0; i < inks.size(); i += 4) {
    for (std::size_t c = 0; c < 3; ++c) {
      *rgb++ = static_cast<std::uint8_t>((inks[i + c] * inks[i + 3] + 127) / 255);
    }
  }
}

}  // namespace

Picture decode_jpeg(std::span<const std::byte> bytes, const DecodeOptions& options) {
  Decoder decoder;
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&decoder, TRUE);
  check_pixel_limit(decoder.image_width, decoder.image_height, options.max_pixels);

  const int orientation = orientation_of(decoder);
  const int step =
      options.least_size ? largest_reduction(decoder, orientation, *options.least_size) : 1;
  decoder.scale_num = 1;
  decoder.scale_denom = step;
  const bool cmyk = decoder.num_components == 4;
  decoder.out_color_space = cmyk ? JCS_CMYK : JCS_RGB;
  jpeg_start_decompress(&decoder);
  Picture picture(Coverage{decoder.image_width, step}, Coverage{decoder.image_height, step});
  std::vector<JSAMPLE> inks(cmyk ? picture.width() * 4 : 0);
  for (int64_t y = 0; y < picture.height(); ++y) {
    JSAMPROW row = picture.pixel(0, y);
    if (cmyk) {
      read_cmyk_row(decoder, inks, row);
    } else {
      jpeg_read_scanlines(&decoder, &row, 1);
    }
  }
  return turn_upright(std::move(picture), orientation);
}

}  // namespace infer
