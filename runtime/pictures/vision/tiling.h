#pragma once

#include <functional>

#include "pictures/vision/heads/images.h"

namespace infer {

/// How a picture goes through a network at its own size: padded, and in tiles if that changes
/// nothing.
struct Tiling {
  /// Along one axis. It runs from `start`, and answers for `kept`.
  struct Tile {
    int64_t start;
    Range kept;
  };

  /// The typed graph for an input of some size, or nothing if the network cannot take that.
  using Try = std::function<std::optional<Graph>(Preprocessing::Size)>;

  /// `size` is one that works. Nothing if the input's size is fixed and it cannot be tiled.
  static std::optional<Tiling> find(const ImageHead& head, const PictureInput& input,
                                    Preprocessing::Size size, const Try& try_size);

  /// What the network is given at a time, for a picture of that size.
  [[nodiscard]] Preprocessing::Size size_for(int64_t width, int64_t height) const;
  [[nodiscard]] std::vector<Tile> along(int64_t length, int64_t tile) const;
  [[nodiscard]] std::string summary() const;

  int64_t multiple = 1;  ///< Of which the sides must be.
  int64_t grid = 1;      ///< On which tiles start.
  /// The output's length over the input's. 0 if that varies with the length.
  double scale = 0;
  /// How far from a tile's edge its results are those of the whole. Nothing if they are nowhere.
  std::optional<int64_t> margin{};
  Preprocessing::Size largest{};  ///< Of a tile.
  bool is_fixed = false;          ///< There is no other size.
};

/// An area that may reach past the picture's right and bottom edges, where it is mirrored.
Picture cut_out(const PictureView& picture, Area area);

}  // namespace infer
