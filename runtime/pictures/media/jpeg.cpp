#include <algorithm>
#include <array>
#include <bitset>
#include <cstdio>
#include <map>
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
#include "pictures/media/decoder.h"

namespace infer {
namespace {

constexpr std::string_view jpeg_name = "JPEG";

/// Real files have about ten. Each costs a pass over the picture, and takes only a few bytes.
constexpr int max_scans = 256;
/// The most scans that a picture of the largest size allowed may have.
constexpr int max_full_scans = 32;

[[noreturn]] void throw_error(j_common_ptr common) {
  if (common->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  std::array<char, JMSG_LENGTH_MAX> message{};
  common->err->format_message(common, message.data());
  fail_damaged(jpeg_name, message.data());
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
    case JWRN_MUST_RESYNC: fail_truncated(jpeg_name);
    case JWRN_ARITH_BAD_CODE:
    case JWRN_HUFF_BAD_CODE: throw_error(common);
    default: return;
  }
}

constexpr std::string_view start_of_file = "\xFF\xD8\xFF";

/// As ISO 21496-1, Adobe, Android and Apple mark one. A file's main picture may have the mark too.
bool marks_gain_map(std::string_view segment) {
  const auto mentions = [&](std::string_view name) {
    return segment.find(name) != std::string_view::npos;
  };
  return segment.starts_with("urn:iso:std:iso:ts:21496:-1") ||
         (segment.starts_with("http://ns.adobe.com/xap/") &&
          (mentions("ns.adobe.com/hdr-gain-map/") || mentions("ns.apple.com/HDRGainMap/") ||
           mentions("aux:hdrgainmap")));
}

/// What a walk from marker to marker finds of one picture.
struct Survey {
  Encoded bytes;
  int64_t scans = 0;
  Orientations orientations{};
  Encoded thumbnail{};
  std::map<int, std::string_view> profile_parts{};
  bool has_end = false;
  bool is_gain_map = false;
  /// For each component, the coefficients that a scan has begun.
  std::map<char, std::bitset<DCTSIZE2>> begun{};
  /// Whether a browser may show another picture while the file loads.
  bool overwrites_scan = false;

  /// The header lists the components, and ends with the range of coefficients and of their bits.
  void take_scan(std::string_view header) {
    ++scans;
    if (header.size() < 6) return;
    const auto from_end = [&](std::size_t i) {
      return static_cast<std::uint8_t>(header[header.size() - i]);
    };
    if (from_end(1) / 16 != 0) return;  // It refines an earlier scan.
    for (std::size_t at = 1; at + 4 < header.size(); at += 2) {
      if (at > 1 && header[at - 2] == header[at]) continue;  // Some writers number all alike.
      std::bitset<DCTSIZE2>& coefficients = begun[header[at]];
      for (std::size_t i = from_end(3); i <= from_end(2) && i < DCTSIZE2; ++i) {
        overwrites_scan |= coefficients[i];
        coefficients.set(i);
      }
    }
  }

  void take(int marker, std::string_view segment) {
    constexpr int start_of_scan = 0xDA;
    constexpr std::string_view profile_prefix("ICC_PROFILE\0", 12);
    if (marker == start_of_scan) take_scan(segment);
    if (marker == JPEG_APP0 + 1 || marker == JPEG_APP0 + 2) is_gain_map |= marks_gain_map(segment);
    if (marker == JPEG_APP0 + 1 && segment.starts_with(exif_prefix)) {
      orientations.add(exif_orientation(as_bytes(segment)), scans == 0);
      if (thumbnail.empty()) thumbnail = exif_thumbnail(as_bytes(segment));
    }
    // Each part has its number and their count.
    if (marker == JPEG_APP0 + 2 && segment.starts_with(profile_prefix) && scans == 0 &&
        segment.size() > profile_prefix.size() + 2) {
      profile_parts.emplace(static_cast<std::uint8_t>(segment[profile_prefix.size()]),
                            segment.substr(profile_prefix.size() + 2));
    }
  }
};

/// Up to the picture's end, or the start of another. In coded data, 0xFF is followed only by 0 or a
/// restart marker, so that is walked over as well.
Survey survey(std::string_view bytes) {
  constexpr int first_with_length = 0xC0;
  constexpr int start_of_image = 0xD8;
  const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(bytes[at]); };
  Survey found{as_bytes(bytes)};
  for (std::size_t at = 2; (at = bytes.find('\xFF', at)) < bytes.size() - 1;) {
    const int marker = byte(++at);
    if (marker == JPEG_EOI || marker == start_of_image) {
      found.has_end = marker == JPEG_EOI;
      found.bytes = found.bytes.first(found.has_end ? at + 1 : at - 1);
      break;
    }
    if (at + 2 >= bytes.size()) break;
    if (marker < first_with_length || marker == 0xFF ||
        (marker >= JPEG_RST0 && marker < JPEG_EOI)) {
      continue;
    }
    const int length = std::max(byte(at + 1) * 256 + byte(at + 2), 2);
    found.take(marker, bytes.substr(at + 3, length - 2));
    at += 1 + length;
  }
  return found;
}

/// `passes` are the pixels of all scans so far, in this picture and those before it.
void check_scans(int64_t scans, int64_t passes, const PictureLimits& limits) {
  if (scans > max_scans) {
    fail(ErrorCode::limit_exceeded, "the JPEG is past the limit of {} scans", max_scans);
  }
  if (passes / max_full_scans > limits.pixels) {
    fail(ErrorCode::limit_exceeded,
         "the JPEG is too large: its {} scans are past {} times the limit of {} pixels", scans,
         max_full_scans, limits.pixels);
  }
}

struct JpegContext : jpeg_decompress_struct {
  JpegContext() : jpeg_decompress_struct{} {
    err = jpeg_std_error(&errors);
    errors.error_exit = throw_error;
    errors.emit_message = check_warning;
    jpeg_create_decompress(this);
  }
  JpegContext(const JpegContext&) = delete;
  JpegContext& operator=(const JpegContext&) = delete;
  ~JpegContext() { jpeg_destroy_decompress(this); }

  void read_header(Encoded bytes) {
    jpeg_mem_src(this, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(this, TRUE);
  }

  jpeg_error_mgr errors{};
};

/// libjpeg can shrink by 2, 4 or 8 for less work than none, by dropping high frequencies.
int largest_reduction(const JpegContext& decoder, int orientation, Extent least) {
  if (swaps_axes(orientation)) std::swap(least.width, least.height);
  int reduction = DCTSIZE;
  while (reduction > 1 && (decoder.image_width < int64_t{least.width} * reduction ||
                           decoder.image_height < int64_t{least.height} * reduction)) {
    reduction /= 2;
  }
  return reduction;
}

Picture decode_picture(Encoded bytes, int orientation, LeastSize least) {
  JpegContext decoder;
  decoder.read_header(bytes);
  const int step = least ? largest_reduction(decoder, orientation, *least) : 1;
  decoder.scale_num = 1;
  decoder.scale_denom = step;
  const bool has_inks = decoder.num_components == 4;
  decoder.out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
  jpeg_start_decompress(&decoder);
  Picture picture(Coverage{decoder.image_width, step}, Coverage{decoder.image_height, step});
  std::vector<JSAMPLE> inks(has_inks ? picture.width() * 4 : 0);
  if (has_inks) picture.writable_alpha(0, 0);
  for (int64_t y = 0; y < picture.height(); ++y) {
    JSAMPROW row = has_inks ? inks.data() : picture.pixel(0, y);
    jpeg_read_scanlines(&decoder, &row, 1);
    if (has_inks) picture.put(0, y, row, picture.width(), Blend::replace);
  }
  return turn_upright(std::move(picture), orientation);
}

/// Its frames are the pictures that follow one another in the file, as in an MPO or a stream.
/// A gain map among them is an aside of the first.
class Jpeg final : public Decoder {
 public:
  Jpeg(Encoded bytes, const PictureLimits& limits) : limits_(limits) {
    std::string_view rest = as_text(bytes);
    for (std::size_t start = 0; start != std::string_view::npos; start = rest.find(start_of_file)) {
      Survey found = survey(rest.substr(start));
      rest.remove_prefix(start + found.bytes.size());
      add_frame(std::move(found));
    }
    // A download that stopped may have its full length, in zeros. Those are valid Huffman codes.
    if (!frames_[0].has_end && as_text(bytes).ends_with(std::string(16, '\0')))
      fail_truncated(jpeg_name);
  }

  Picture decode(int64_t frame, LeastSize least) override {
    return decode_picture(frames_[frame].bytes, frames_[frame].orientations.chosen(), least);
  }

  Notes notes(int64_t index) override {
    const Part& frame = frames_[index];
    Notes notes{{.has_inks = frame.has_inks}, frame.orientations};
    for (const auto& [number, part] : frame.profile_parts) notes.colours.profile += part;
    if (as_text(frame.thumbnail).starts_with(start_of_file)) {
      notes.asides.push_back({Reading::thumbnail, [&] { return thumbnail_of(frame); },
                              frame.has_inks ? ColourSpace{} : notes.colours});
    }
    for (const Part& map : std::span(gain_maps_).first(index == 0 ? gain_maps_.size() : 0)) {
      const auto decode_map = [&] {
        return decode_picture(map.bytes, frame.orientations.chosen(), std::nullopt);
      };
      notes.asides.push_back({Reading::gain_map, decode_map, {.has_inks = map.has_inks}});
    }
    return notes;
  }

 private:
  struct Part : Survey {
    bool has_inks = false;
  };

  /// What follows the first picture may be anything, and counts only if it has a picture's headers.
  void add_frame(Survey found) {
    if (!frames_.empty() && found.scans == 0) return;
    JpegContext decoder;
    try {
      decoder.read_header(found.bytes);
    } catch (const Error&) {
      if (frames_.empty()) throw;
      if (++false_starts_ > limits_.frames) fail_frame_limit(limits_);
      return;
    }
    const Header size{decoder.image_width, decoder.image_height};
    check_limits(size, limits_);
    check_limits({size.width, size.height, std::ssize(frames_) + std::ssize(gain_maps_) + 1},
                 limits_);
    passes_ += found.scans * size.width * size.height;
    check_scans(found.scans, passes_, limits_);
    if (found.overwrites_scan) dispute_ = "a scan overwrites an earlier one";
    if (found.is_gain_map && !frames_.empty()) {
      gain_maps_.push_back({std::move(found), decoder.num_components == 4});
      return;
    }
    if (size.width * size.height > header_.width * header_.height) {
      set_header(size, found.orientations.chosen(), limits_);
    }
    header_.frames = std::ssize(frames_) + 1;
    check_limits(header_, limits_);
    frames_.push_back({std::move(found), decoder.num_components == 4});
  }

  /// Editors often leave a thumbnail damaged, and then no reader shows it.
  [[nodiscard]] std::optional<Picture> thumbnail_of(const Part& frame) const {
    constexpr int64_t largest = 1 << 22;
    try {
      const Jpeg thumbnail(survey(as_text(frame.thumbnail)).bytes,
                           {.pixels = std::min(largest, limits_.pixels)});
      const Part& only = thumbnail.frames_[0];
      return without_profile(decode_picture(only.bytes, frame.orientations.chosen(), std::nullopt),
                             {.has_inks = only.has_inks});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_image) throw;
      return std::nullopt;
    }
  }

  PictureLimits limits_;
  std::vector<Part> frames_;
  std::vector<Part> gain_maps_;
  int64_t passes_ = 0;
  int64_t false_starts_ = 0;
};

}  // namespace

constinit const Codec jpeg_codec{open_whole<Jpeg>};

}  // namespace infer
