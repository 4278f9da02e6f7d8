#include "pictures/media/animation.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace infer {

void Animation::add_layer(const Layer& layer, const PictureLimits& limits) {
  layers_.push_back(layer);
  check_limits({layer.width, layer.height, std::ssize(layers_)}, limits);
}

void Animation::set_canvas(int64_t width, int64_t height, const PictureLimits& limits) {
  set_header({width, height, std::ssize(layers_)}, notes_.orientations.chosen(), limits);
  width_ = width;
  height_ = height;
  // A GIF's layers may be larger than its canvas, and are decoded in full all the same.
  for (const Layer& layer : layers_) {
    check_limits({layer.width, layer.height, std::ssize(layers_)}, limits);
    const int64_t shown = std::clamp<int64_t>(width - layer.left, 0, layer.width) *
                          std::clamp<int64_t>(height - layer.top, 0, layer.height);
    if (hides_much(layer.area().pixels(), shown)) dispute_ = "a frame lies outside the picture";
  }
  check_cost(limits);
}

void Animation::add_rival(Reading reading, std::unique_ptr<Animation> rival) {
  rivals_.emplace_back(reading, std::move(rival));
}

Decoder::Notes Animation::notes(int64_t frame) {
  Notes notes = notes_;
  for (const auto& [reading, rival] : rivals_) {
    notes.asides.push_back(
        {reading, [other = rival.get(), frame] { return other->decode(frame, std::nullopt); }});
  }
  return notes;
}

/// Each frame costs its whole canvas, however few bytes it takes.
void Animation::check_cost(const PictureLimits& limits) const {
  constexpr int64_t most_for_each_drawn = 10'000;
  const auto changes = std::span(layers_).subspan(covers(layers_[0]) ? 1 : 0);
  int64_t drawn = 0;
  for (const Layer& layer : changes) drawn += layer.area().pixels();
  const int64_t composed = std::ssize(changes) * width_ * height_;
  if (composed > limits.pixels / 4 && composed / most_for_each_drawn > drawn) {
    fail(ErrorCode::limit_exceeded,
         "the picture is too costly: {} frames of {}x{} draw only {} pixels between them",
         changes.size(), width_, height_, drawn);
  }
}

void Animation::paint(const Layer& layer, int64_t row, const std::uint8_t* rgba, Picture& canvas) {
  if (layer.top + row >= canvas.height() || layer.left >= canvas.width()) return;
  canvas.put(layer.left, layer.top + row, rgba, std::min(layer.width, canvas.width() - layer.left),
             layer.blend);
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
  return layer.blend == Blend::replace && layer.disposal != Disposal::restore;
}

Picture Animation::decode(int64_t frame, LeastSize /*least*/) {
  // If drawing throws, the half-drawn canvas is not kept.
  std::optional<Picture> canvas = std::exchange(canvas_, std::nullopt);
  const auto clear = [&](const Layer& layer) {
    canvas->fill(layer.area(), pure_white);
    canvas->fill_alpha(layer.area(), 0);
  };

  int64_t first = frame;
  while (!starts_afresh(first, frame)) --first;
  if (canvas && next_ > first && next_ <= frame) {
    first = next_;
  } else {
    if (!canvas) canvas.emplace(width_, height_);
    const Layer& layer = layers_[first];
    const bool paints_all =
        covers(layer) && layer.blend == Blend::replace && layer.disposal != Disposal::restore;
    if (!paints_all) clear({.width = width_, .height = height_});
  }
  for (int64_t i = first; i < frame; ++i) {
    if (layers_[i].disposal == Disposal::keep) draw(i, *canvas);
    if (layers_[i].disposal == Disposal::clear) clear(layers_[i]);
  }

  if (frame + 1 == std::ssize(layers_)) {
    draw(frame, *canvas);
    return turn_upright(std::move(*canvas), notes_.orientations.chosen());
  }
  const Layer& layer = layers_[frame];
  if (layer.disposal == Disposal::keep) draw(frame, *canvas);
  Picture shown = canvas->copy();
  if (layer.disposal != Disposal::keep) draw(frame, shown);
  if (layer.disposal == Disposal::clear) clear(layer);
  canvas_ = std::move(canvas);
  next_ = frame + 1;
  return turn_upright(std::move(shown), notes_.orientations.chosen());
}

}  // namespace infer
