// Files of several frames, for tests. Each is shown for a quarter of a second.
#pragma once

#include <string>
#include <vector>

#include "support/pictures.h"

namespace infer::test {

struct Layer {
  enum Disposal { keep, clear, restore };
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  Levels rgba{};
  bool blends = true;
  Disposal disposal = keep;
};

/// A layer of one colour, at the top left.
Layer flat_layer(int width, int height, Colour colour);

/// `number` in `size` bytes, the lowest first.
std::string little_endian(int64_t number, int size);

/// Layers always blend. Each may have 127 colours, which are opaque or wholly transparent.
std::string gif_file(int width, int height, const std::vector<Layer>& layers,
                     bool interlaced = false);

/// The first layer must cover the canvas. If it is `hidden`, it is no part of the animation.
std::string apng_file(const std::vector<Layer>& layers, bool hidden = false);

}  // namespace infer::test
