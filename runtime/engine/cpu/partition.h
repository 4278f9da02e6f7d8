#pragma once

#include "engine/cpu/fetching.h"

namespace infer::cpu {

/// Cuts a dense layer into parts for the threads. A part is a block of output pixels and a slice of
/// the panels. Pixels count through the whole batch, and panels through all groups. A block is made
/// of whole tiles, and is small enough that its inputs stay in L2.
class Partition {
 public:
  struct Part {
    Range pixels;
    Range panels;
  };

  Partition(const Layer& layer, const Lowering& lowering);

  [[nodiscard]] int64_t count() const { return blocks_ * slices_; }
  [[nodiscard]] int64_t most_pixels() const { return divide_up(tiles_, blocks_) * tile_pixels_; }
  [[nodiscard]] Part operator[](int64_t index) const;

  /// The first output channel of a panel.
  [[nodiscard]] int64_t channel_of(int64_t panel) const;

  /// What to fetch during part `index`: the maps of the next. `input` is null unless each output
  /// pixel reads its own input pixel.
  [[nodiscard]] Upcoming after(int64_t index, Source input, const Epilogue& maps) const;

 private:
  int64_t inputs_;  // Inputs and outputs are counted within one group.
  int64_t outputs_;
  int64_t panel_width_;
  int64_t pixels_;
  int64_t tile_pixels_;
  int64_t tiles_;
  int64_t panels_;
  // Whether neighbouring parts share a slice of panels, rather than a block of pixels. They go to
  // the same thread, so they should share whichever is larger: the weights or the input.
  bool by_slice_;
  int64_t blocks_ = 1;
  int64_t slices_ = 1;
};

}  // namespace infer::cpu
