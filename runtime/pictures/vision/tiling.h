#pragma once

#include <functional>

#include "pictures/vision/heads/images.h"

namespace infer {

/// How a picture goes through a network at its own size: padded, and cut into tiles if the network
/// is local enough for that.
struct Tiling {
  /// A tile along one axis. It starts at `start`, and its results are used for the range `kept`.
  struct Tile {
    int64_t start;
    Range kept;
  };

  /// The typed graph for an input of some size, or nothing if the network cannot take that.
  using Try = std::function<std::optional<Graph>(Preprocessing::Size)>;

  /// `size` is an input size that works. Returns nothing if the input's size is fixed and the
  /// network cannot be tiled.
  static std::optional<Tiling> find(const ImageHead& head, const PictureInput& input,
                                    Preprocessing::Size size, const Try& try_size);

  /// The size of the network's input in each run, for a picture of that size.
  [[nodiscard]] Preprocessing::Size size_for(int64_t width, int64_t height) const;
  [[nodiscard]] std::vector<Tile> along(int64_t length, int64_t tile) const;
  [[nodiscard]] std::string summary() const;

  int64_t multiple = 1;  ///< The input's sides must be multiples of this.
  int64_t grid = 1;      ///< Tiles start at multiples of this.
  /// The output's length over the input's. 0 if that varies with the length.
  double scale = 0;
  /// The border of a tile whose results are discarded, since the tile's edge affects them. Empty if
  /// the network cannot be tiled.
  std::optional<int64_t> margin{};
  Preprocessing::Size largest{};  ///< The size of the largest tile.
  bool is_fixed = false;          ///< The network takes only that size.
};

/// Copies an area. Where it reaches past the picture's right or bottom edge, the picture is
/// mirrored.
Picture cut_out(const PictureView& picture, Area area);

}  // namespace infer
