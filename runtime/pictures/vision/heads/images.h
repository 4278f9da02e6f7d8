// From an output with a value for each place to a mask or a picture.
#pragma once

#include "infer/predictor.h"
#include "pictures/vision/heads/output.h"
#include "pictures/vision/prepare/preprocess.h"

namespace infer {

/// The sizes of such an output.
struct Raster {
  int64_t channels;
  int64_t height;
  int64_t width;
  bool channels_last;

  /// Nothing unless `shape` has three or four axes.
  static std::optional<Raster> of(const Shape& shape, bool channels_last);
};

class ImageHead {
 public:
  /// Returns a head if the output has about the input's aspect ratio.
  static std::optional<ImageHead> find(const Output& output, const PictureInput& input,
                                       Preprocessing::Size size, int64_t labels,
                                       const ClassifierOptions& options);

  /// Takes an output picture to be normalised as the input is, unless the graph shows another
  /// range.
  void take_values_of(const Preprocessing& recipe);

  [[nodiscard]] const Output& output() const { return output_; }
  [[nodiscard]] ModelTask task() const {
    return kind_ == Kind::picture ? ModelTask::picture : ModelTask::mask;
  }
  [[nodiscard]] Raster raster(const Shape& shape) const {
    return *Raster::of(shape, channels_last_);
  }
  /// Whether each pixel's level depends on the whole output, which rules out tiles.
  [[nodiscard]] bool needs_whole() const { return kind_ == Kind::depth; }
  [[nodiscard]] std::string summary() const;

  [[nodiscard]] Image blank(int64_t width, int64_t height) const;

  /// Fills `area` of `image`. `projection` maps the image's positions to the output's.
  void paint(std::span<const Tensor> outputs, int64_t batch, const Projection& projection,
             Area area, Image& image) const;

 private:
  enum class Kind { picture, shares, logits, depth, best_class, indices };

  ImageHead(Output output, Kind kind, Raster raster)
      : output_(std::move(output)),
        kind_(kind),
        channels_(raster.channels),
        channels_last_(raster.channels_last) {}

  Output output_;
  Kind kind_;
  int64_t channels_;
  bool channels_last_;
  // Each channel's level is its value times the gain, plus the offset.
  std::array<double, 3> gains_{255, 255, 255};
  std::array<double, 3> offsets_{};
  bool is_bgr_ = false;
};

}  // namespace infer
