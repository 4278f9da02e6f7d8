#include "support/pictures.h"

#include <png.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "base/file.h"
#include "pictures/media/formats.h"
#include "pictures/media/picture_view.h"

namespace infer::test {
namespace {

void write_chunk(png_structp png, const char* name, const void* data, std::size_t size) {
  if (size == 0) return;
  png_write_chunk(png, reinterpret_cast<png_const_bytep>(name), static_cast<png_const_bytep>(data),
                  size);
}

void append(png_structp png, png_bytep data, std::size_t size) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(data, data + size);
}

}  // namespace

Picture noise(int64_t width, int64_t height) {
  Picture picture(width, height);
  std::uint32_t state = 1;
  std::generate_n(picture.pixel(0, 0), width * height * Picture::channels, [&] {
    state = state * 1664525U + 1013904223U;
    return static_cast<std::uint8_t>(std::clamp(static_cast<int>(state >> 23U) - 128, 0, 255));
  });
  return picture;
}

Picture flat(int64_t width, int64_t height, Colour colour) {
  Picture picture(width, height);
  for (int64_t i = 0; i < width * height; ++i) std::ranges::copy(colour, picture.pixel(i, 0));
  return picture;
}

Levels bytes_of(const Picture& picture) {
  return {picture.pixel(0, 0), picture.pixel(0, picture.height())};
}

Levels bytes_of(const Pixels& pixels) {
  Levels bytes;
  for (int y = 0; y < pixels.height; ++y) {
    std::copy_n(pixels.data + y * pixels.stride, pixels.width * 3, std::back_inserter(bytes));
  }
  return bytes;
}

int largest_difference(const Levels& a, const Levels& b) {
  if (a.size() != b.size()) return 256;
  int largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

Picture decoded(std::string_view file, const PictureLimits& limits, LeastSize least) {
  const auto bytes = ByteSource::of(as_bytes(file));
  Picture picture = FrameSource::open(decodable_format(file), *bytes, limits)->pick(0, {least});
  return picture.is_opaque() ? std::move(picture) : PictureView(picture).copy();
}

std::string jpeg_file(int width, int height, Levels samples, const JpegOptions& options) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &data, &size);
  jpeg.image_width = width;
  jpeg.image_height = height;
  jpeg.input_components = options.channels;
  jpeg.in_color_space = options.channels == 1   ? JCS_GRAYSCALE
                        : options.channels == 3 ? JCS_RGB
                                                : JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  if (options.ycck) jpeg_set_colorspace(&jpeg, JCS_YCCK);
  jpeg_set_quality(&jpeg, 100, TRUE);
  for (int c = 0; c < options.channels; ++c) {
    jpeg.comp_info[c].h_samp_factor = jpeg.comp_info[c].v_samp_factor = 1;
  }
  jpeg.arith_code = options.arithmetic ? TRUE : FALSE;
  jpeg.restart_interval = options.restart_interval;
  if (options.progressive) jpeg_simple_progression(&jpeg);

  jpeg_start_compress(&jpeg, TRUE);
  if (!options.exif.empty()) {
    const std::string marker = std::string("Exif\0\0", 6).append(options.exif);
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(marker.data()),
                      static_cast<unsigned>(marker.size()));
  }
  for (int y = 0; y < height; ++y) {
    JSAMPROW row = &samples[samples.size() / height * y];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string file(data, data + size);
  std::free(data);
  return file;
}

std::string png_file(int width, int height, Levels rows, const PngOptions& options) {
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_set_write_fn(png, &file, append, [](png_structp /*png*/) {});
  png_set_IHDR(png, info, width, height, options.depth, options.type,
               options.interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (!options.palette.empty()) {
    png_set_PLTE(png, info, reinterpret_cast<png_const_colorp>(options.palette.data()),
                 static_cast<int>(options.palette.size() / 3));
  }
  png_write_info(png, info);
  write_chunk(png, "tRNS", options.transparency.data(), options.transparency.size());
  if (!options.exif_last) write_chunk(png, "eXIf", options.exif.data(), options.exif.size());
  for (int pass = png_set_interlace_handling(png); pass > 0; --pass) {
    for (int y = 0; y < height; ++y) png_write_row(png, &rows[rows.size() / height * y]);
  }
  if (options.exif_last) write_chunk(png, "eXIf", options.exif.data(), options.exif.size());
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

std::string png_file(const Picture& picture) {
  return png_file(static_cast<int>(picture.width()), static_cast<int>(picture.height()),
                  bytes_of(picture));
}

}  // namespace infer::test
