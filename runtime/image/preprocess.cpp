#include "image/preprocess.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/shape.h"
#include "image/resize.h"

namespace infer {
namespace {

Scaling centred(int64_t length, int64_t crop, Preprocessing::Rounding rounding) {
  const int64_t margin = length - crop;
  const bool up = rounding == Preprocessing::Rounding::to_even && margin % 4 == 3;
  const int64_t begin = margin / 2 + (up ? 1 : 0);
  return {length, {begin, begin + crop}};
}

Picture resize_and_crop(const Picture& picture, const Preprocessing& recipe) {
  int64_t width = recipe.resize->width;
  int64_t height = recipe.resize->height;
  if (recipe.fit == Preprocessing::Fit::cover) {
    const int64_t full_width = picture.x().full_length;
    const int64_t full_height = picture.y().full_length;
    if (full_width * height > full_height * width) {
      width = height * full_width / full_height;
    } else {
      height = width * full_height / full_width;
    }
  }
  return resize(picture, centred(width, recipe.size->width, *recipe.crop_rounding),
                centred(height, recipe.size->height, *recipe.crop_rounding), *recipe.filter);
}

/// ITU-R 601 luma, in the fixed point of Pillow's mode "L".
std::uint8_t luma(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >>
                                   16);
}

template <typename T>
void normalize(const Picture& picture, const Preprocessing& recipe, const PictureInput& input,
               T* output) {
  const int64_t pixels = picture.width() * picture.height();
  const int64_t stride = input.channels_last ? input.channels : 1;
  for (int64_t channel = 0; channel < input.channels; ++channel) {
    std::array<T, 256> levels{};
    for (int level = 0; level < 256; ++level) {
      levels[level] = static_cast<T>((level * *recipe.scale - (*recipe.mean)[channel]) /
                                     (*recipe.deviation)[channel]);
    }
    const int64_t source = recipe.channels == Preprocessing::Channels::bgr ? 2 - channel : channel;
    T* plane = output + (input.channels_last ? channel : channel * pixels);
    const std::uint8_t* pixel = picture.pixel(0, 0);
    for (int64_t i = 0; i < pixels; ++i, pixel += Picture::channels) {
      plane[i * stride] = levels[input.channels == 1 ? luma(pixel) : pixel[source]];
    }
  }
}

}  // namespace

PictureInput PictureInput::of(const TensorInfo& input) {
  constexpr int64_t longest_side = 1 << 16;
  const Shape shape = input.has_shape ? input.shape : Shape(4, -1);
  const bool plausible = shape.size() == 4 && std::ranges::count(shape, 0) == 0 &&
                         std::ranges::max(shape) <= longest_side &&
                         (input.type == DataType::float32 || input.type == DataType::uint8);
  // The likeliest reading first. A free channel axis is taken to be three long.
  for (const int64_t channels : {3, 1, -1}) {
    for (const bool last : {false, true}) {
      if (!plausible || shape[last ? 3 : 1] != channels) continue;
      const auto side = [&](int axis) {
        return static_cast<int>(std::max<int64_t>(shape[last ? axis - 1 : axis], 0));
      };
      return {input.type,
              last,
              std::max<int64_t>(shape[0], 1),
              channels == 1 ? 1 : 3,
              {side(2), side(3)}};
    }
  }
  fail(ErrorCode::unsupported_model,
       "input '{}' is {}{}, not a picture of 1 or 3 channels in NCHW or NHWC order", input.name,
       to_string(input.type), shape_text(shape));
}

Shape PictureInput::shape(Preprocessing::Size crop) const {
  return channels_last ? Shape{batch, crop.height, crop.width, channels}
                       : Shape{batch, channels, crop.height, crop.width};
}

std::optional<Preprocessing::Size> least_decoded_size(const Preprocessing& recipe) {
  if (recipe.filter == Preprocessing::Filter::nearest) return std::nullopt;
  return {{2 * recipe.resize->height, 2 * recipe.resize->width}};
}

void preprocess(const Picture& picture, const Preprocessing& recipe, const PictureInput& input,
                Tensor& tensor) {
  const Picture crop = resize_and_crop(picture, recipe);
  if (input.type == DataType::uint8) {
    normalize(crop, recipe, input, tensor.mutable_values<std::uint8_t>().data());
  } else {
    normalize(crop, recipe, input, tensor.mutable_values<float>().data());
  }
}

}  // namespace infer
