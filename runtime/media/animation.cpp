#include "media/animation.h"

#include <algorithm>
#include <utility>

namespace infer {

void Animation::add_layer(const Layer& layer, const PictureLimits& limits) {
  layers_.push_back(layer);
  check_limits({layer.width, layer.height, std::ssize(layers_)}, limits);
}

void Animation::set_canvas(int64_t width, int64_t height, int orientation,
                           const PictureLimits& limits) {
  set_header({width, height, std::ssize(layers_)}, orientation, limits);
  // A GIF's layers may be larger than its canvas, and are decoded in full all the same.
  for (const Layer& layer : layers_) {
    check_limits({layer.width, layer.height, std::ssize(layers_)}, limits);
  }
  width_ = width;
  height_ = height;
  orientation_ = orientation;
}

void Animation::paint(const Layer& layer, int64_t row, const std::uint8_t* rgba, Picture& canvas) {
  if (layer.top + row >= canvas.height() || layer.left >= canvas.width()) return;
  lay_over(layer.backdrop, rgba, std::min(layer.width, canvas.width() - layer.left),
           canvas.pixel(layer.left, layer.top + row));
}

bool Animation::covers(const Layer& layer) const {
  return layer.left == 0 && layer.top == 0 && layer.width >= width_ && layer.height >= height_;
}

/// Whether no layer before `frame` leaves a trace in the frame that is wanted.
bool Animation::starts_afresh(int64_t frame, int64_t wanted) const {
  const Layer& layer = layers_[frame];
  if (frame == 0 || !covers(layer)) return frame == 0;
  if (frame < wanted && layer.disposal != Disposal::keep) return layer.disposal == Disposal::clear;
  // What lies under a layer that is to be restored shows again in later frames.
  return layer.backdrop == Backdrop::white && layer.disposal != Disposal::restore;
}

Picture Animation::decode(int64_t frame, LeastSize /*least*/) {
  // It is put back only when it is whole again.
  std::optional<Picture> canvas = std::exchange(canvas_, std::nullopt);
  const auto clear = [&](const Layer& layer) {
    canvas->fill({layer.left, layer.left + layer.width}, {layer.top, layer.top + layer.height},
                 pure_white);
  };

  int64_t first = frame;
  while (!starts_afresh(first, frame)) --first;
  if (canvas && next_ > first && next_ <= frame) {
    first = next_;
  } else {
    if (!canvas) canvas.emplace(width_, height_);
    const Layer& layer = layers_[first];
    const bool paints_all =
        covers(layer) && layer.backdrop == Backdrop::white && layer.disposal != Disposal::restore;
    if (!paints_all) clear({.width = width_, .height = height_});
  }
  for (int64_t i = first; i < frame; ++i) {
    if (layers_[i].disposal == Disposal::keep) draw(i, *canvas);
    if (layers_[i].disposal == Disposal::clear) clear(layers_[i]);
  }

  if (frame + 1 == std::ssize(layers_)) {
    draw(frame, *canvas);
    return turn_upright(std::move(*canvas), orientation_);
  }
  const Layer& layer = layers_[frame];
  if (layer.disposal == Disposal::keep) draw(frame, *canvas);
  Picture shown = canvas->copy();
  if (layer.disposal != Disposal::keep) draw(frame, shown);
  if (layer.disposal == Disposal::clear) clear(layer);
  canvas_ = std::move(canvas);
  next_ = frame + 1;
  return turn_upright(std::move(shown), orientation_);
}

}  // namespace infer
