#pragma once

#include <array>

#include "pictures/media/video/ffmpeg.h"

namespace infer {

/// A frame at a glance: the mean of each component in each cell of a coarse grid.
class Glance {
 public:
  Glance() = default;
  explicit Glance(const AVFrame& frame);

  /// Whether a new scene begins from one frame to the next, in all of the picture or in a part.
  [[nodiscard]] bool is_cut_from(const Glance& previous) const;

 private:
  static constexpr int side = 8;
  std::array<std::array<int, 4>, std::size_t{side} * side> cells_{};
};

}  // namespace infer
