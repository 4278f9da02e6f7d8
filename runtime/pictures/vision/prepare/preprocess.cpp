#include "pictures/vision/prepare/preprocess.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "base/error.h"
#include "base/shape.h"
#include "pictures/vision/prepare/interpolate.h"
#include "pictures/vision/prepare/resize.h"

namespace infer {
namespace {

using Filter = Preprocessing::Filter;
using Fit = Preprocessing::Fit;

/// How one axis of a picture is resized, cropped and padded.
struct Axis {
  Scaling scaling;
  int64_t margin = 0;  ///< The padding in the crop before the picture.

  [[nodiscard]] int64_t count() const { return scaling.kept.end - scaling.kept.begin; }
};

Axis centred(int64_t length, int64_t crop, Preprocessing::Rounding rounding) {
  const int64_t excess = length - crop;
  if (excess < 0) return {{length, {0, length}}, -excess / 2};
  const bool up = rounding == Preprocessing::Rounding::to_even && excess % 4 == 3;
  const int64_t begin = excess / 2 + (up ? 1 : 0);
  return {{length, {begin, begin + crop}}};
}

/// The horizontal axis, and then the vertical.
std::array<Axis, 2> axes_of(std::array<int64_t, 2> full, const Preprocessing& recipe) {
  std::array<int64_t, 2> length{recipe.resize->width, recipe.resize->height};
  std::array<int64_t, 2> padded{};
  // The axis along which the picture is longer, relative to the shape that it is resized to.
  const int longer = full[0] * length[1] > full[1] * length[0] ? 0 : 1;
  const int shorter = 1 - longer;
  // Scales axis `to` as axis `from` is scaled, and rounds as timm does.
  const auto follow = [&](int from, int to) {
    const double ratio = static_cast<double>(full[from]) / static_cast<double>(length[from]);
    length[to] = std::max<int64_t>(std::llrint(static_cast<double>(full[to]) / ratio), 1);
  };
  if (recipe.fit == Fit::cover && length[0] == length[1]) {
    length[longer] = length[shorter] * full[longer] / full[shorter];  // torchvision truncates.
  } else if (recipe.fit == Fit::cover) {
    follow(shorter, longer);
  } else if (recipe.fit == Fit::contain) {
    follow(longer, shorter);
  } else if (recipe.fit == Fit::pad) {
    padded[longer] = full[longer];
    padded[shorter] = divide_up(full[longer] * length[shorter], length[longer]);
  }
  std::array axes{centred(length[0], recipe.size->width, *recipe.crop_rounding),
                  centred(length[1], recipe.size->height, *recipe.crop_rounding)};
  for (const int i : {0, 1}) axes[i].scaling.padded_length = padded[i];
  return axes;
}

Colour fill_colour(const Preprocessing& recipe) {
  Colour colour{};
  std::ranges::transform(*recipe.fill, colour.begin(),
                         [](double level) { return static_cast<std::uint8_t>(std::lrint(level)); });
  return colour;
}

/// The picture with one column or row of `colour` on the side to be padded. The resize repeats that
/// edge, so a long strip never has to become a huge square in memory.
Picture with_edge(const PictureView& picture, const std::array<Axis, 2>& axes, Colour colour) {
  Picture result(std::min(picture.width() + 1, axes[0].scaling.padded_length),
                 std::min(picture.height() + 1, axes[1].scaling.padded_length));
  PictureView::Scratch scratch;
  for (int64_t y = 0; y < picture.height(); ++y) {
    std::copy_n(picture.row(y, scratch), picture.width() * Picture::channels, result.pixel(0, y));
  }
  result.fill({picture.width(), 0, 1, result.height()}, colour);
  result.fill({0, picture.height(), result.width(), 1}, colour);
  return result;
}

/// ITU-R 601 luma, in the fixed point of Pillow's mode "L".
std::uint8_t luma(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >>
                                   16);
}

float luma(const float* rgb) { return rgb[0] * 0.299F + rgb[1] * 0.587F + rgb[2] * 0.114F; }

/// Where one channel lies in a tensor, and which of a pixel's colours it holds.
struct Plane {
  Plane(const Preprocessing& recipe, const PictureInput& input, int64_t channel)
      : start(input.channels_last ? channel : channel * recipe.size->width * recipe.size->height),
        step(input.channels_last ? input.channels : 1),
        colour(recipe.channels == Preprocessing::Channels::bgr ? 2 - channel : channel) {}

  int64_t start;
  int64_t step;
  int64_t colour;
};

double normalized(double level, const Preprocessing& recipe, int64_t channel) {
  return (level * *recipe.scale - (*recipe.mean)[channel]) / (*recipe.deviation)[channel];
}

bool interpolates_in_floats(const Preprocessing& recipe) {
  return recipe.filter == Filter::linear || recipe.filter == Filter::linear_aligned;
}

/// Writes resized pixels, and the padding around them.
template <typename T, typename Level>
void normalize(const Level* pixels, const std::array<Axis, 2>& axes, const Preprocessing& recipe,
               const PictureInput& input, T* output) {
  const auto& [x, y] = axes;
  const int64_t width = recipe.size->width;
  const int64_t area = width * recipe.size->height;
  for (int64_t channel = 0; channel < input.channels; ++channel) {
    const Plane plane(recipe, input, channel);
    const auto value_of = [&](double level) {
      const double value = normalized(level, recipe, channel);
      if constexpr (std::is_same_v<T, std::int8_t>) {
        const double byte = std::rint(value / input.quantization.scale) + input.quantization.zero;
        return static_cast<T>(std::clamp(byte, 0.0, 255.0) - 128);
      } else {
        return static_cast<T>(std::is_integral_v<T> ? std::rint(value) : value);
      }
    };
    std::array<T, 256> table{};
    for (int level = 0; level < 256; ++level) table[level] = value_of(level);
    const auto convert = [&]<typename Source>(const Source* rgb) {
      const Source level = input.channels == 1 ? luma(rgb) : rgb[plane.colour];
      if constexpr (std::is_integral_v<Source>) {
        return table[level];
      } else {
        return value_of(level);
      }
    };

    if (x.count() * y.count() < area) {
      const T padding = convert(fill_colour(recipe).data());
      for (int64_t i = 0; i < area; ++i) output[plane.start + i * plane.step] = padding;
    }
    const Level* pixel = pixels;
    for (int64_t row = y.margin; row < y.margin + y.count(); ++row) {
      T* values = output + plane.start + (row * width + x.margin) * plane.step;
      for (int64_t i = 0, count = x.count(); i < count; ++i, pixel += Picture::channels) {
        values[i * plane.step] = convert(pixel);
      }
    }
  }
}

template <typename T>
void resize_and_normalize(const PictureView& whole, const Preprocessing& recipe,
                          const PictureInput& input, T* output) {
  const std::array<Axis, 2> axes = axes_of({whole.x().full_length, whole.y().full_length}, recipe);
  std::optional<Picture> edged;
  if (recipe.fit == Fit::pad) edged = with_edge(whole, axes, fill_colour(recipe));
  const PictureView picture = edged ? *edged : whole;
  const Scaling x = axes[0].scaling;
  const Scaling y = axes[1].scaling;
  if (interpolates_in_floats(recipe)) {
    const auto levels = interpolate(picture, x, y, recipe.filter == Filter::linear_aligned);
    normalize(levels.data(), axes, recipe, input, output);
  } else {
    const Picture crop = recipe.filter == Filter::opencv ? interpolate_as_opencv(picture, x, y)
                                                         : resize(picture, x, y, *recipe.filter);
    normalize(crop.pixel(0, 0), axes, recipe, input, output);
  }
}

double value_at(const Tensor& tensor, int64_t index, Quantization quantization) {
  if (tensor.type() == DataType::uint8) return tensor.values<std::uint8_t>()[index];
  if (tensor.type() == DataType::float32) return tensor.values<float>()[index];
  return double{quantization.scale} *
         (tensor.values<std::int8_t>()[index] + 128 - quantization.zero);
}

}  // namespace

PictureInput PictureInput::of(const TensorInfo& input) {
  constexpr int64_t longest_side = 1 << 16;
  const Shape shape = input.has_shape ? input.shape : Shape(4, -1);
  const bool plausible = shape.size() == 4 && std::ranges::count(shape, 0) == 0 &&
                         std::ranges::max(shape) <= longest_side &&
                         (input.type == DataType::float32 || input.type == DataType::uint8 ||
                          input.type == DataType::int8);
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

Projection project(int64_t width, int64_t height, const Preprocessing& recipe) {
  const auto along = [](const Axis& axis, int64_t length, int input_length) {
    const auto real = [](int64_t number) { return static_cast<double>(number); };
    return Projection::Axis{
        real(length), real(input_length),
        real(axis.scaling.length) / real(std::max(length, axis.scaling.padded_length)),
        real(axis.margin - axis.scaling.kept.begin)};
  };
  const auto [x, y] = axes_of({width, height}, recipe);
  return {along(x, width, recipe.size->width), along(y, height, recipe.size->height)};
}

bool is_antialiased(const Preprocessing& recipe) {
  return recipe.filter >= Filter::box && recipe.filter <= Filter::lanczos;
}

LeastSize least_decoded_size(const Preprocessing& recipe) {
  if (!is_antialiased(recipe) || recipe.fit == Fit::pad) return std::nullopt;
  return Extent{2 * recipe.resize->width, 2 * recipe.resize->height};
}

void preprocess(const PictureView& picture, const Preprocessing& recipe, const PictureInput& input,
                Tensor& tensor) {
  if (input.type == DataType::uint8) {
    resize_and_normalize(picture, recipe, input, tensor.mutable_values<std::uint8_t>().data());
  } else if (input.type == DataType::int8) {
    resize_and_normalize(picture, recipe, input, tensor.mutable_values<std::int8_t>().data());
  } else {
    resize_and_normalize(picture, recipe, input, tensor.mutable_values<float>().data());
  }
}

bool has_whole_levels(const Preprocessing& recipe, const PictureInput& input) {
  return input.type == DataType::float32 && !interpolates_in_floats(recipe);
}

Tensor levels_of(const PictureView& picture, const Preprocessing& recipe,
                 const PictureInput& input) {
  Preprocessing unscaled = recipe;
  unscaled.scale = 1;
  unscaled.mean = {0, 0, 0};
  unscaled.deviation = {1, 1, 1};
  const PictureInput bytes{DataType::uint8, true, 1, input.channels, input.size};
  Tensor levels(bytes.type, bytes.shape(*recipe.size));
  preprocess(picture, unscaled, bytes, levels);
  return levels;
}

void normalize_levels(const Tensor& levels, const Preprocessing& recipe, const PictureInput& input,
                      float* image) {
  const std::uint8_t* bytes = levels.values<std::uint8_t>().data();
  const int64_t area = int64_t{recipe.size->width} * recipe.size->height;
  for (int64_t channel = 0; channel < input.channels; ++channel) {
    std::array<float, 256> table{};
    for (int level = 0; level < 256; ++level)
      table[level] = static_cast<float>(normalized(level, recipe, channel));
    const Plane plane(recipe, input, channel);
    for (int64_t i = 0; i < area; ++i)
      image[plane.start + i * plane.step] = table[bytes[i * input.channels + channel]];
  }
}

Picture undo_normalization(const Tensor& tensor, const Preprocessing& recipe,
                           const PictureInput& input) {
  Picture picture(recipe.size->width, recipe.size->height);
  for (int64_t c = 0; c < Picture::channels; ++c) {
    const int64_t channel = input.channels == 1 ? 0 : c;
    const Plane plane(recipe, input, channel);
    for (int64_t i = 0; i < picture.width() * picture.height(); ++i) {
      const int64_t at = plane.start + i * plane.step;
      const double value = value_at(tensor, at, input.quantization);
      const double level =
          (value * (*recipe.deviation)[channel] + (*recipe.mean)[channel]) / *recipe.scale;
      picture.pixel(i, 0)[input.channels == 1 ? c : plane.colour] =
          static_cast<std::uint8_t>(level > 0 ? std::min(std::rint(level), 255.0) : 0);
    }
  }
  return picture;
}

}  // namespace infer
