#include "pictures/media/image_file.h"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "base/error.h"

namespace infer {
namespace {

void check(const Image& image) {
  if (image.width < 1 || image.height < 1 ||
      std::ssize(image.pixels) != int64_t{image.width} * image.height * image.channels()) {
    fail(ErrorCode::bad_argument, "{} bytes are no image of {}x{}", image.pixels.size(),
         image.width, image.height);
  }
}

}  // namespace

Image to_image(const PictureView& picture) {
  Image image{static_cast<int>(picture.width()), static_cast<int>(picture.height())};
  const int64_t row_bytes = picture.width() * Picture::channels;
  image.pixels.resize(row_bytes * picture.height());
  PictureView::Scratch scratch;
  for (int64_t y = 0; y < picture.height(); ++y) {
    std::copy_n(picture.row(y, scratch), row_bytes, &image.pixels[y * row_bytes]);
  }
  return image;
}

Colour colour_of_class(int index) {
  constexpr double golden_share = 0.381966;
  Colour colour{};
  for (int c = 0; c < 3; ++c) {
    const double distance = std::abs(std::remainder(index * golden_share - c / 3.0, 1.0));
    colour[c] = static_cast<std::uint8_t>(255 * std::clamp(2 - 6 * distance, 0.0, 1.0));
  }
  return colour;
}

std::string to_png(const Image& image) {
  return guarded([&] {
    check(image);
    std::array<Colour, 256> palette{};
    for (int i = 1; i < 256; ++i) palette[i] = colour_of_class(i);
    png_image png{};
    png.version = PNG_IMAGE_VERSION;
    png.width = image.width;
    png.height = image.height;
    png.format = image.kind == Image::Kind::rgb    ? PNG_FORMAT_RGB
                 : image.kind == Image::Kind::rgba ? PNG_FORMAT_RGBA
                 : image.kind == Image::Kind::gray ? PNG_FORMAT_GRAY
                                                   : PNG_FORMAT_RGB_COLORMAP;
    png.colormap_entries = palette.size();
    png.flags = PNG_IMAGE_FLAG_FAST;
    png_alloc_size_t size = image.pixels.size() * 9 / 8 + std::size_t{2} * image.height + 4096;
    const Buffer file(size);  // Only the pages that are written take memory.
    if (png_image_write_to_memory(&png, file.data(), &size, 0, image.pixels.data(), 0,
                                  palette.data()) == 0) {
      fail(ErrorCode::limit_exceeded, "cannot make a PNG of {}x{}: {}", image.width, image.height,
           png.message);
    }
    return std::string(file.as<char>(), size);
  });
}

std::string to_jpeg(const Image& image) {
  return guarded([&] {
    check(image);
    if (image.kind == Image::Kind::rgba) {
      const Pixels pixels{image.pixels.data(), image.width, image.height, 0, Pixels::Order::rgba};
      return to_jpeg(to_image({pixels, {.pixels = std::ssize(image.pixels)}}));
    }
    jpeg_error_mgr errors{};
    jpeg_compress_struct jpeg{};
    jpeg.err = jpeg_std_error(&errors);
    errors.error_exit = [](j_common_ptr common) {
      std::array<char, JMSG_LENGTH_MAX> message{};
      common->err->format_message(common, message.data());
      fail(ErrorCode::limit_exceeded, "cannot make a JPEG: {}", message.data());
    };
    jpeg_create_compress(&jpeg);
    const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> cleanup(
        &jpeg, jpeg_destroy_compress);
    // Past any file's size, so that libjpeg never allocates one of its own.
    unsigned long size = 6 * round_up(image.width, 16) * round_up(image.height, 16) + 4096;
    const Buffer file(size);
    auto* bytes = file.as<unsigned char>();
    jpeg_mem_dest(&jpeg, &bytes, &size);
    jpeg.image_width = image.width;
    jpeg.image_height = image.height;
    jpeg.input_components = image.channels();
    jpeg.in_color_space = image.channels() == 3 ? JCS_RGB : JCS_GRAYSCALE;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 92, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (int64_t y = 0; y < image.height; ++y) {
      auto* row = const_cast<JSAMPROW>(&image.pixels[y * image.width * image.channels()]);
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    return std::string(bytes, bytes + size);
  });
}

}  // namespace infer
