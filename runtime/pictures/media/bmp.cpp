// BMP has no reference library, so it is decoded here.
#include <algorithm>
#include <array>

#include "base/file.h"
#include "pictures/media/fields.h"

namespace infer {
namespace {

constexpr std::string_view bmp_name = "BMP";
constexpr int64_t file_header_size = 14;

enum Compression { plain = 0, runs_8 = 1, runs_4 = 2, masks_rgb = 3, masks_rgba = 6 };

/// The bits of a pixel that hold one channel, scaled to 8.
std::uint8_t channel(std::uint32_t pixel, std::uint32_t mask) {
  if (mask == 0) return 0;
  const int shift = std::countr_zero(mask);
  const std::uint64_t level = (pixel & mask) >> shift;
  const std::uint64_t most = mask >> shift;
  return static_cast<std::uint8_t>(most == 255 ? level : (level * 255 + most / 2) / most);
}

class Bmp final : public Decoder {
 public:
  Bmp(Encoded bytes, const PictureLimits& limits) : file_{bmp_name, bytes} {
    const int64_t header_size = file_.number(file_header_size, 4);
    const bool is_os2 = header_size == 12;  // Its sizes are short, and its colours lack padding.
    if (!is_os2 && header_size < 16) fail_damaged(bmp_name, "its header is of no known kind");
    const auto field = [&](int64_t offset) {
      return offset + 4 <= header_size ? file_.number(file_header_size + offset, 4) : 0;
    };
    const auto signed_field = [&](int64_t offset) -> int64_t {
      return static_cast<std::int32_t>(field(offset));
    };
    const int64_t height = is_os2 ? file_.number(20, 2) : signed_field(8);
    set_header({is_os2 ? file_.number(18, 2) : signed_field(4), std::abs(height)}, upright, limits);
    top_down_ = height < 0;
    depth_ = file_.number(is_os2 ? 24 : 28, 2);
    compression_ = field(16);
    start_ = file_.number(10, 4);
    if (start_ < file_header_size + header_size)
      fail_damaged(bmp_name, "its pixels start too soon");

    const bool indexed = depth_ == 1 || depth_ == 2 || depth_ == 4 || depth_ == 8;
    const bool packed = depth_ == 16 || depth_ == 32;
    if (has_runs() ? depth_ == (compression_ == runs_8 ? 8 : 4)
                   : indexed && compression_ == plain) {
      read_palette(file_header_size + header_size, is_os2 ? 3 : 4);
    } else if (packed && (compression_ == masks_rgb || compression_ == masks_rgba)) {
      // The masks are the end of a long header, and follow a short header.
      const int64_t count = compression_ == masks_rgba || header_size >= 56 ? 4 : 3;
      for (int64_t c = 0; c < count; ++c) {
        masks_[c] = static_cast<std::uint32_t>(file_.number(file_header_size + 40 + 4 * c, 4));
      }
    } else if (depth_ == 16 && compression_ == plain) {
      masks_ = {0x7C00, 0x03E0, 0x001F, 0};
    } else if ((depth_ == 24 || depth_ == 32) && compression_ == plain) {
      // The fourth byte is padding, unless a longer header claims it.
      masks_ = {0xFF0000, 0xFF00, 0xFF, depth_ == 32 ? static_cast<std::uint32_t>(field(52)) : 0};
    } else {
      fail_damaged(bmp_name, "its depth or compression is not supported");
    }
    if (!has_runs()) stored_row(header().height - 1);
    constexpr int64_t embedded_profile = 0x4D424544;
    const int64_t profile = file_header_size + field(112);
    if (field(56) == embedded_profile && profile + field(116) <= std::ssize(bytes)) {
      profile_ = file_.at(profile, field(116));
    }
  }

  Notes notes(int64_t /*frame*/) override { return {{.profile = std::string(as_text(profile_))}}; }

  Picture decode(int64_t /*frame*/, LeastSize /*least*/) override {
    Picture picture(header().width, header().height);
    if (has_runs()) {
      read_runs(picture);
    } else if (depth_ <= 8) {
      read_indices(picture);
    } else {
      read_colours(picture);
    }
    return picture;
  }

 private:
  [[nodiscard]] bool has_runs() const { return compression_ == runs_8 || compression_ == runs_4; }

  /// Indices past the palette's end are black.
  void read_palette(int64_t offset, int64_t entry_size) {
    const int64_t count = std::min((start_ - offset) / entry_size, int64_t{1} << depth_);
    if (count == 0) fail_damaged(bmp_name, "it has no palette");
    for (int64_t i = 0; i < count; ++i) {
      for (int c = 0; c < 3; ++c) {
        palette_[i][c] =
            static_cast<std::uint8_t>(file_.number(offset + i * entry_size + 2 - c, 1));
      }
    }
  }

  /// The last row may lack its padding.
  const std::uint8_t* stored_row(int64_t row) const {
    const int64_t size = divide_up(header().width * depth_, 8);
    return reinterpret_cast<const std::uint8_t*>(
        file_.at(start_ + row * round_up(size, 4), size).data());
  }

  [[nodiscard]] int64_t shown_y(int64_t row) const {
    return top_down_ ? row : header().height - 1 - row;
  }

  /// The colour of pixel `x` among packed indices.
  [[nodiscard]] const Colour& colour_at(const std::uint8_t* indices, int64_t x) const {
    const int64_t bit = x * depth_;
    return palette_[indices[bit / 8] >> (8 - depth_ - bit % 8) & ((1 << depth_) - 1)];
  }

  void read_indices(Picture& picture) const {
    for (int64_t row = 0; row < picture.height(); ++row) {
      const std::uint8_t* indices = stored_row(row);
      std::uint8_t* rgb = picture.pixel(0, shown_y(row));
      for (int64_t x = 0; x < picture.width(); ++x) {
        rgb = std::ranges::copy(colour_at(indices, x), rgb).out;
      }
    }
  }

  [[nodiscard]] std::uint32_t pixel_at(const std::uint8_t* row, int64_t x) const {
    const int64_t size = depth_ / 8;
    std::uint32_t pixel = 0;
    for (int64_t i = size; i-- > 0;) pixel = pixel << 8U | row[x * size + i];
    return pixel;
  }

  /// Some writers declare an alpha channel and leave it 0. Viewers take that as opaque.
  [[nodiscard]] bool uses_alpha() const {
    for (int64_t row = 0; masks_[3] != 0 && row < header().height; ++row) {
      const std::uint8_t* stored = stored_row(row);
      for (int64_t x = 0; x < header().width; ++x) {
        if ((pixel_at(stored, x) & masks_[3]) != 0) return true;
      }
    }
    return false;
  }

  void read_colours(Picture& picture) const {
    const bool has_alpha = uses_alpha();
    for (int64_t row = 0; row < picture.height(); ++row) {
      const std::uint8_t* stored = stored_row(row);
      std::uint8_t* rgb = picture.pixel(0, shown_y(row));
      for (int64_t x = 0; x < picture.width(); ++x, rgb += Picture::channels) {
        if (depth_ == 24) {
          std::reverse_copy(stored + 3 * x, stored + 3 * x + 3, rgb);
          continue;
        }
        std::array<std::uint8_t, 4> rgba{0, 0, 0, 255};
        const std::uint32_t pixel = pixel_at(stored, x);
        for (int c = 0; c < (has_alpha ? 4 : 3); ++c) rgba[c] = channel(pixel, masks_[c]);
        picture.put(x, shown_y(row), rgba.data(), 1, Blend::replace);
      }
    }
  }

  /// Pixels that the runs skip are transparent.
  void read_runs(Picture& picture) const {
    enum Escape { end_of_row = 0, end_of_picture = 1, jump = 2 };
    picture.fill(picture.area(), pure_white);
    picture.fill_alpha(picture.area(), 0);
    int64_t offset = start_;
    const auto take = [&](int64_t size) {
      offset += size;
      return reinterpret_cast<const std::uint8_t*>(file_.at(offset - size, size).data());
    };
    int64_t x = 0;
    int64_t row = 0;
    const auto put = [&](const std::uint8_t* indices, int64_t count, int64_t period) {
      for (int64_t i = 0; i < count && x < picture.width(); ++i, ++x) {
        std::ranges::copy(colour_at(indices, i % period), picture.pixel(x, shown_y(row)));
        *picture.writable_alpha(x, shown_y(row)) = 255;
      }
    };
    while (row < picture.height() - (x >= picture.width() ? 1 : 0)) {
      const std::uint8_t* code = take(2);
      if (code[0] > 0) {
        put(code + 1, code[0], 8 / depth_);
      } else if (code[1] == end_of_row) {
        x = 0;
        ++row;
      } else if (code[1] == end_of_picture) {
        return;
      } else if (code[1] == jump) {
        const std::uint8_t* steps = take(2);
        x += steps[0];
        row += steps[1];
      } else {
        put(take(divide_up(code[1] * depth_, 16) * 2), code[1], code[1]);
      }
    }
  }

  Fields<std::endian::little> file_;
  Encoded profile_;
  int64_t start_ = 0;
  int64_t depth_ = 0;
  int64_t compression_ = plain;
  bool top_down_ = false;
  std::array<Colour, 256> palette_{};
  std::array<std::uint32_t, 4> masks_{};  // Red, green, blue and alpha.
};

}  // namespace

constinit const Codec bmp_codec{open_whole<Bmp>};

}  // namespace infer
