#pragma once

#include <array>
#include <optional>

namespace infer {

/// How a picture becomes the model's input: resize, crop the centre, then compute
/// `(pixel * scale - mean) / deviation`. A field left empty comes from the model's own description.
struct Preprocessing {
  struct Size {
    int height = 0;
    int width = 0;
    bool operator==(const Size&) const = default;
  };
  enum class Fit {
    cover,    ///< Keep the aspect ratio: the picture just covers `resize`.
    stretch,  ///< Make the picture exactly `resize`.
    contain,  ///< Keep the aspect ratio: the picture just fits in `resize`, centred on `fill`.
    pad,      ///< Extend the picture with `fill`, to the right or below, and then stretch it.
    scale,    ///< Like `cover`, but with no crop: the input takes the picture's aspect ratio.
  };
  enum class Filter {
    // Pillow's filters. All but `nearest` are antialiased.
    nearest,
    box,
    bilinear,
    hamming,
    bicubic,
    lanczos,
    // Bilinear, without antialiasing.
    opencv,          ///< In the 8-bit arithmetic of OpenCV's INTER_LINEAR.
    linear,          ///< In floating point, as in TensorFlow and PyTorch.
    linear_aligned,  ///< Like `linear`, with `align_corners`.
  };
  enum class Channels { rgb, bgr };
  enum class Rounding { to_even, down };

  /// The size of the crop that the model sees. Needed only if the model's input size is not fixed.
  std::optional<Size> size{};
  /// The size before the crop. Give this or `crop_fraction`, which sets it to
  /// `floor(size / crop_fraction)`.
  std::optional<Size> resize{};
  std::optional<double> crop_fraction{};
  std::optional<Fit> fit{};
  std::optional<Filter> filter{};
  /// How the crop's offset is rounded when the margin is odd: timm rounds to even, and Hugging Face
  /// rounds down.
  std::optional<Rounding> crop_rounding{};
  std::optional<Channels> channels{};
  std::optional<double> scale{};
  /// In the order of `channels`.
  std::optional<std::array<double, 3>> mean{};
  std::optional<std::array<double, 3>> deviation{};
  /// The red, green and blue of padding, from 0 to 255.
  std::optional<std::array<double, 3>> fill{};
  /// With Fit::scale, the limit on the resized picture's longer side. By default, four times
  /// `size`.
  std::optional<int> longest_side{};
  /// With `scale`, a picture is resized as DPT's processor does: by whichever of the factors for
  /// its height and its width is nearer to 1, and then to the nearest multiples of this.
  std::optional<int> side_multiple{};
};

}  // namespace infer
