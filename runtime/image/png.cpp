#include <png.h>

#include <algorithm>

#include "base/error.h"
#include "image/codecs.h"
#include "image/orientation.h"

namespace infer {
namespace {

[[noreturn]] void throw_error(png_structp /*png*/, png_const_charp message) {
  fail(ErrorCode::bad_image, "the PNG cannot be decoded: {}", message);
}

void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

void read_bytes(png_structp png, png_bytep into, std::size_t count) {
  auto& rest = *static_cast<std::span<const std::byte>*>(png_get_io_ptr(png));
  if (count > rest.size()) fail(ErrorCode::bad_image, "the PNG is truncated: its data ends early");
  std::copy_n(rest.begin(), count, reinterpret_cast<std::byte*>(into));
  rest = rest.subspan(count);
}

struct Decoder {
  Decoder()
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning)),
        info(png_create_info_struct(png)) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png;
  png_infop info;
};

void put_over_white(const std::uint8_t* rgba, int64_t pixels, std::uint8_t* rgb) {
  for (; pixels > 0; --pixels, rgba += 4) {
    for (int c = 0; c < 3; ++c) {
      *rgb++ = static_cast<std::uint8_t>(255 - ((255 - rgba[c]) * rgba[3] + 127) / 255);
    }
  }
}

/// Each pass of an interlaced picture adds to the rows of the one before, so those are all kept.
void read_with_alpha(png_structp png, int passes, Picture& picture) {
  const int64_t row_bytes = picture.width() * 4;
  const Buffer rows(passes > 1 ? row_bytes * picture.height() : row_bytes);
  for (int pass = 1; pass <= passes; ++pass) {
    for (int64_t y = 0; y < picture.height(); ++y) {
      std::uint8_t* row = rows.as<std::uint8_t>() + (passes > 1 ? y * row_bytes : 0);
      png_read_row(png, row, nullptr);
      if (pass == passes) put_over_white(row, picture.width(), picture.pixel(0, y));
    }
  }
}

/// The EXIF chunk may follow the pixels. Damage after them costs no pixel, and so is let pass.
int read_orientation(const Decoder& decoder) {
  try {
    png_read_end(decoder.png, decoder.info);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(decoder.png, decoder.info, &size, &exif);
  return exif_orientation(std::as_bytes(std::span(exif, size)));
}

}  // namespace

Picture decode_png(std::span<const std::byte> bytes, const DecodeOptions& options) {
  const Decoder decoder;
  if (decoder.info == nullptr) throw std::bad_alloc();
  png_structp png = decoder.png;
  png_set_read_fn(png, &bytes, read_bytes);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours is on the product.
  // Text and profiles go unused, and may inflate to megabytes each.
  constexpr png_byte unused_chunks[] = "iCCP\0iTXt\0tEXt\0zTXt";
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, unused_chunks, 4);
  png_read_info(png, decoder.info);
  const int64_t width = png_get_image_width(png, decoder.info);
  const int64_t height = png_get_image_height(png, decoder.info);
  check_pixel_limit(width, height, options.max_pixels);

  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, decoder.info);
  Picture picture(width, height);
  if (png_get_channels(png, decoder.info) == 4) {
    read_with_alpha(png, passes, picture);
  } else {
    for (int64_t row = 0; row < passes * height; ++row) {
      png_read_row(png, picture.pixel(0, row % height), nullptr);
    }
  }
  return turn_upright(std::move(picture), read_orientation(decoder));
}

}  // namespace infer
