#pragma once

#include <optional>
#include <vector>

#include "pictures/media/decoder.h"

namespace infer {

/// The model that GIF, APNG and WebP share: each frame is a layer, drawn on what those before it
/// left on a canvas. A still picture is one layer.
class Animation : public Decoder {
 public:
  /// Decodes only the layers that leave a trace in this frame.
  Picture decode(int64_t frame, LeastSize least) final;

  Notes notes(int64_t frame) final;

 protected:
  [[nodiscard]] double seconds_shown(int64_t frame) const final { return layers_[frame].seconds; }

  /// What a layer's rectangle holds when the next one is drawn.
  enum class Disposal { keep, clear, restore };

  struct Layer {
    int64_t left = 0;
    int64_t top = 0;
    int64_t width = 0;
    int64_t height = 0;
    Blend blend = Blend::replace;  ///< Also for a layer that has no transparency.
    Disposal disposal = Disposal::keep;
    double seconds = 0;
    Encoded data{};

    [[nodiscard]] Area area() const { return {left, top, width, height}; }
  };

  void add_layer(const Layer& layer, const PictureLimits& limits);
  /// Call it after adding the last layer and filling the notes.
  void set_canvas(int64_t width, int64_t height, const PictureLimits& limits);

  /// The same file as another reader composes it. Each of its frames becomes an aside.
  void add_rival(Reading reading, std::unique_ptr<Animation> rival);

  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }

  /// Decodes a layer, and paints every row of it.
  virtual void draw(int64_t frame, Picture& canvas) = 0;

  /// Paints a layer's row of RGBA pixels, as far as it lies on the canvas.
  static void paint(const Layer& layer, int64_t row, const std::uint8_t* rgba, Picture& canvas);

  Notes notes_;

 private:
  void check_cost(const PictureLimits& limits) const;
  [[nodiscard]] bool covers(const Layer& layer) const;
  [[nodiscard]] bool starts_afresh(int64_t frame, int64_t wanted) const;

  std::vector<Layer> layers_;
  std::vector<std::pair<Reading, std::unique_ptr<Animation>>> rivals_;
  int64_t width_ = 0;
  int64_t height_ = 0;
  /// What the layers before `next_` have left, if that is known.
  std::optional<Picture> canvas_;
  int64_t next_ = 0;
};

}  // namespace infer
