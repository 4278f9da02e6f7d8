#include "engine/cpu/partition.h"

namespace infer::cpu {

Partition::Partition(const Layer& layer, const Lowering& lowering)
    : inputs_(layer.method().inputs),
      outputs_(layer.method().outputs),
      panel_width_(layer.method().panel_width),
      pixels_(layer.work().batch * layer.work().y.output * layer.work().x.output),
      tile_pixels_(layer.products().tile_pixels),
      tiles_(divide_up(pixels_, tile_pixels_)),
      panels_(layer.method().groups * layer.method().panels()),
      by_slice_(layer.method().taps * outputs_ > pixels_) {
  // A block's inputs are read once for each panel, so they should stay in L2 beside two panels.
  // With few tiles, though, a panel would take longer to arrive from memory than to use.
  constexpr int64_t block_input_bytes = 128 << 10;
  const Method& method = layer.method();
  const int64_t tile_bytes =
      tile_pixels_ * (method.rounds() ? 1 : method.groups) * method.run_words() * word_bytes;
  blocks_ =
      divide_up(tiles_, std::clamp<int64_t>(block_input_bytes / tile_bytes, 16, max_block_tiles));

  const int64_t cost = pixels_ * method.groups * method.group_size() / lowering.kernels.tuned.lanes;
  const int64_t wanted = lowering.parts(tiles_ * panels_, cost);
  if (by_slice_) slices_ = std::min(panels_, wanted);
  blocks_ = std::min(tiles_, round_up(blocks_, divide_up(wanted, slices_)));
  // A worker stages its input again for each new block, so a block's parts must be neighbours.
  if (method.rounds()) by_slice_ = false;
}

Partition::Part Partition::operator[](int64_t index) const {
  const int64_t block = (by_slice_ ? index : index / slices_) % blocks_;
  const int64_t slice = (by_slice_ ? index / blocks_ : index) % slices_;
  const Range tiles = share(tiles_, blocks_, block);
  return {{tiles.begin * tile_pixels_, std::min(pixels_, tiles.end * tile_pixels_)},
          share(panels_, slices_, slice)};
}

int64_t Partition::channel_of(int64_t panel) const {
  const int64_t group_panels = divide_up(outputs_, panel_width_);
  return panel / group_panels * outputs_ + panel % group_panels * panel_width_;
}

Upcoming Partition::after(int64_t index, Source input, const Epilogue& maps) const {
  if (index + 1 == count()) return {};
  const Part part = (*this)[index];
  const auto [pixels, panels] = (*this)[index + 1];
  const Range channels{channel_of(panels.begin), channel_of(panels.end)};
  return spread({region(input, pixels, {0, inputs_}), region(maps.residual, pixels, channels),
                 region(maps.output, pixels, channels)},
                divide_up(part.pixels.end - part.pixels.begin, tile_pixels_) *
                    (part.panels.end - part.panels.begin));
}

}  // namespace infer::cpu
