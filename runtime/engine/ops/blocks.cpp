// DepthToSpace and SpaceToDepth, in either layout.
#include "engine/ops/axes.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

/// Copies between two feature maps with the same elements: the deep map, and the wide map, which is
/// `side` times as high and wide. Shapes here are in NCHW order, whatever the layout.
Binding exchange(const Call& call, bool from_deep) {
  const auto mode = call.node.attribute<std::string>("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") refuse("the mode '{}'", mode);
  const auto side = call.node.attribute<int64_t>("blocksize", 0);
  require(call.rank() == 4 && side > 0, "it needs four axes and a blocksize");
  const bool last = call.node.layout == Layout::channels_last;
  const Shape to_memory = last ? Shape{0, 2, 3, 1} : all_axes(4);
  const Shape from_memory = last ? Shape{0, 3, 1, 2} : all_axes(4);

  const Shape input = permuted(call.shape(), from_memory);
  const int64_t area = element_count({{side, side}});
  require(from_deep ? input[1] % area == 0 : input[2] % side == 0 && input[3] % side == 0,
          "{} is not made of blocks of {}", shape_text(input), side);
  const int64_t channels = from_deep ? input[1] / area : input[1];
  const int64_t height = from_deep ? input[2] : input[2] / side;
  const int64_t width = from_deep ? input[3] : input[3] / side;
  const Shape walk{input[0], channels, height, side, width, side};
  element_count(walk);  // Throws before a product below could overflow.

  const Shape deep = permuted({input[0], channels * area, height, width}, to_memory);
  const Shape wide = permuted({input[0], channels, height * side, width * side}, to_memory);
  const Shape d = permuted(dense_strides(deep), from_memory);
  const Shape w = permuted(dense_strides(wide), from_memory);
  const int64_t in_block = mode == "DCR" ? channels * d[1] : d[1];
  const Shape deep_strides{d[0],    mode == "DCR" ? d[1] : area * d[1], d[2], side * in_block, d[3],
                           in_block};
  const Shape wide_strides{w[0], w[1], side * w[2], w[2], side * w[3], w[3]};

  // The loop visits the wide map in memory order.
  const Shape order = last ? Shape{0, 2, 3, 4, 5, 1} : all_axes(6);
  std::array strides{permuted(deep_strides, order), permuted(wide_strides, order)};
  if (!from_deep) std::swap(strides[0], strides[1]);
  return rearrange(call, {from_deep ? wide : deep}, {{{{permuted(walk, order), strides}}}});
}

}  // namespace

Binding depth_to_space(const Call& call) { return exchange(call, true); }
Binding space_to_depth(const Call& call) { return exchange(call, false); }

}  // namespace infer::ops
