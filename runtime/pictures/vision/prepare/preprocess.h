#pragma once

#include "engine/graph/quantization.h"
#include "infer/model.h"
#include "infer/preprocessing.h"
#include "pictures/media/frame_source.h"
#include "pictures/media/picture_view.h"

namespace infer {

/// How a model takes its pictures, as the shape of its input shows.
struct PictureInput {
  DataType type = DataType::float32;
  bool channels_last = false;
  int64_t batch = 1;
  int64_t channels = 3;
  Preprocessing::Size size;     ///< 0 where the model leaves it free.
  Quantization quantization{};  ///< For an int8 input: how the normalised values are quantised.

  /// Throws unless `input` is a batch of float32, uint8 or int8 pictures of one or three channels.
  static PictureInput of(const TensorInfo& input);

  [[nodiscard]] Shape shape(Preprocessing::Size crop) const;
};

/// Maps positions in a picture to positions in a model's input or output, and back.
struct Projection {
  struct Axis {
    double picture_length;
    double input_length;
    double scale;
    double offset;

    [[nodiscard]] double to_input(double place) const { return place * scale + offset; }
    [[nodiscard]] double to_picture(double place) const { return (place - offset) / scale; }
  };

  Axis x;
  Axis y;
};

Projection project(int64_t width, int64_t height, const Preprocessing& recipe);

/// Whether every pixel of a large picture contributes to the result.
bool is_antialiased(const Preprocessing& recipe);

/// How far a decoder may shrink a picture and hardly change what `recipe` makes of it: to twice the
/// size that it resizes to. Empty for filters without antialiasing, which keep the detail that
/// shrinking averages away, and for a picture that is padded first.
LeastSize least_decoded_size(const Preprocessing& recipe);

/// Writes `picture` into the first image of `tensor`. Every field of `recipe` is set, but for
/// `crop_fraction`.
void preprocess(const PictureView& picture, const Preprocessing& recipe, const PictureInput& input,
                Tensor& tensor);

/// Whether the model takes floats that `recipe` makes from 8-bit levels, so that bytes lose
/// nothing.
bool has_whole_levels(const Preprocessing& recipe, const PictureInput& input);

/// The resized picture's 8-bit levels, as one image with its channels last.
Tensor levels_of(const PictureView& picture, const Preprocessing& recipe,
                 const PictureInput& input);

/// Normalises the result of levels_of() into exactly what preprocess() would have written.
void normalize_levels(const Tensor& levels, const Preprocessing& recipe, const PictureInput& input,
                      float* image);

/// What preprocess() wrote, as a picture again.
Picture undo_normalization(const Tensor& tensor, const Preprocessing& recipe,
                           const PictureInput& input);

}  // namespace infer
