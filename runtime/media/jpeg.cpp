#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

// These need <cstdio> first, and come in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/error.h"
#include "base/file.h"
#include "media/decoder.h"
#include "media/orientation.h"

namespace infer {
namespace {

constexpr std::string_view format = "JPEG";

/// Real files have about ten. Each costs a pass over the picture, and takes only a few bytes.
constexpr int max_scans = 256;
/// The most that a picture of the largest size allowed may have.
constexpr int max_full_scans = 32;

[[noreturn]] void throw_error(j_common_ptr common) {
  if (common->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  std::array<char, JMSG_LENGTH_MAX> message{};
  common->err->format_message(common, message.data());
  fail_damaged(format, message.data());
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
    case JWRN_MUST_RESYNC: fail_truncated(format);
    case JWRN_ARITH_BAD_CODE:
    case JWRN_HUFF_BAD_CODE: throw_error(common);
    default: return;
  }
}

/// What a walk from marker to marker finds.
struct Survey {
  int64_t scans = 0;
  std::optional<int> orientation{};
  bool has_end = false;
};

/// In coded data, 0xFF is followed only by 0 or a restart marker, so that is walked over as well.
Survey survey(std::string_view bytes) {
  constexpr int first_with_length = 0xC0;
  constexpr int start_of_image = 0xD8;
  constexpr int start_of_scan = 0xDA;
  const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(bytes[at]); };
  Survey found;
  for (std::size_t at = 0; (at = bytes.find('\xFF', at)) < bytes.size() - 1;) {
    const int marker = byte(++at);
    found.has_end = marker == JPEG_EOI;
    if (found.has_end || at + 2 >= bytes.size()) break;
    if (marker < first_with_length || marker == 0xFF ||
        (marker >= JPEG_RST0 && marker <= start_of_image)) {
      continue;
    }
    const int length = std::max(byte(at + 1) * 256 + byte(at + 2), 2);
    const std::string_view segment = bytes.substr(at + 3, length - 2);
    at += 1 + length;
    if (marker == start_of_scan) ++found.scans;
    if (marker == JPEG_APP0 + 1 && segment.starts_with(exif_prefix) && !found.orientation) {
      found.orientation = exif_orientation(as_bytes(segment));
    }
  }
  return found;
}

void check_scans(int64_t scans, int64_t pixels, const PictureLimits& limits) {
  if (scans > max_scans) {
    fail(ErrorCode::limit_exceeded, "the JPEG is past the limit of {} scans", max_scans);
  }
  if (scans * pixels / max_full_scans > limits.pixels) {
    fail(ErrorCode::limit_exceeded,
         "the JPEG is too large: its {} scans are past {} times the limit of {} pixels", scans,
         max_full_scans, limits.pixels);
  }
}

struct Context : jpeg_decompress_struct {
  Context() : jpeg_decompress_struct{} {
    err = jpeg_std_error(&errors);
    errors.error_exit = throw_error;
    errors.emit_message = check_warning;
    jpeg_create_decompress(this);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { jpeg_destroy_decompress(this); }

  void read_header(Encoded bytes) {
    jpeg_mem_src(this, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(this, TRUE);
  }

  jpeg_error_mgr errors{};
};

/// libjpeg can shrink by 2, 4 or 8 for less work than none, by dropping high frequencies.
int largest_reduction(const Context& decoder, int orientation, Extent least) {
  if (swaps_axes(orientation)) std::swap(least.width, least.height);
  int reduction = DCTSIZE;
  while (reduction > 1 && (decoder.image_width < int64_t{least.width} * reduction ||
                           decoder.image_height < int64_t{least.height} * reduction)) {
    reduction /= 2;
  }
  return reduction;
}

/// CMYK files hold the complement of each ink, as Adobe wrote them, so white is 255.
void read_cmyk_row(Context& decoder, std::vector<JSAMPLE>& inks, std::uint8_t* rgb) {
  JSAMPROW row = inks.data();
  jpeg_read_scanlines(&decoder, &row, 1);
  for (std::size_t i = 0; i < inks.size(); i += 4) {
    for (std::size_t c = 0; c < 3; ++c) {
      *rgb++ = static_cast<std::uint8_t>((inks[i + c] * inks[i + 3] + 127) / 255);
    }
  }
}

class Jpeg final : public Decoder {
 public:
  Jpeg(Encoded bytes, const PictureLimits& limits) : bytes_(bytes) {
    Context decoder;
    decoder.read_header(bytes);
    const Survey found = survey(as_text(bytes));
    orientation_ = found.orientation.value_or(upright);
    set_header({decoder.image_width, decoder.image_height}, orientation_, limits);
    check_scans(found.scans, header().width * header().height, limits);
    // A download that stopped may have its full length, in zeros. Those are valid Huffman codes.
    if (!found.has_end && as_text(bytes).ends_with(std::string(16, '\0'))) fail_truncated(format);
  }

  Picture decode(int64_t /*frame*/, LeastSize least) override {
    Context decoder;
    decoder.read_header(bytes_);
    const int step = least ? largest_reduction(decoder, orientation_, *least) : 1;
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
    return turn_upright(std::move(picture), orientation_);
  }

 private:
  Encoded bytes_;
  int orientation_ = upright;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(Encoded bytes, const PictureLimits& limits) {
  return std::make_unique<Jpeg>(bytes, limits);
}

}  // namespace infer
