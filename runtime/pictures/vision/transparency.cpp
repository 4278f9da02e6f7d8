#include "pictures/vision/transparency.h"

#include "pictures/vision/prepare/resize.h"

namespace infer {

Picture picture_of(const Pixels& pixels) {
  Picture picture(pixels.width, pixels.height);
  const std::ptrdiff_t stride =
      pixels.stride != 0 ? pixels.stride : std::ptrdiff_t{4} * pixels.width;
  for (int64_t y = 0; y < picture.height(); ++y) {
    picture.put(0, y, pixels.data + y * stride, picture.width(), Blend::replace);
    for (int64_t x = 0; pixels.order == Pixels::Order::bgra && x < picture.width(); ++x)
      std::swap(picture.pixel(x, y)[0], picture.pixel(x, y)[2]);
  }
  return picture;
}

Image with_alpha_of(const Picture& original, const Image& colours, const PictureLimits& limits) {
  const Pixels plane{original.alpha(0, 0), static_cast<int>(original.width()),
                     static_cast<int>(original.height()), 0, Pixels::Order::gray};
  const Picture alpha =
      resize({plane, limits}, {colours.width, {0, colours.width}},
             {colours.height, {0, colours.height}}, Preprocessing::Filter::bicubic);
  Image image{colours.width, colours.height, Image::Kind::rgba};
  const int64_t area = alpha.area().pixels();
  const int channels = colours.channels();
  image.pixels.resize(4 * area);
  for (int64_t i = 0; i < area; ++i) {
    for (int c = 0; c < 3; ++c)
      image.pixels[4 * i + c] = colours.pixels[i * channels + c % channels];
    image.pixels[4 * i + 3] = *alpha.pixel(i, 0);
  }
  return image;
}

}  // namespace infer
