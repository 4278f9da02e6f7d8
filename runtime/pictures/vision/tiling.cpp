#include "pictures/vision/tiling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/registry.h"

namespace infer {
namespace {

using Size = Preprocessing::Size;

/// Whether a node that works along one axis works along the channels.
bool is_along_channels(const Shape& shape, int64_t axis) {
  if (axis < 0) axis += std::ssize(shape);
  return shape.size() == 4 && (axis == 1 || axis == 3) && shape[axis] != shape[2];
}

/// The radius of a node's receptive field, in positions of its input. Empty if the node may read
/// any position, or if its result depends on the absolute position.
std::optional<double> reach_of(const Graph& graph, const Node& node) {
  constexpr std::string_view placeless[] = {"BatchNormalization",
                                            "DequantizeLinear",
                                            "Identity",
                                            "Pad",
                                            "QuantizeLinear",
                                            "Reshape",
                                            "RoundToHalf",
                                            "Slice",
                                            "SpaceToDepth",
                                            "Split",
                                            "Squeeze",
                                            "Transpose",
                                            "Unsqueeze"};
  const std::string& op = node.op;
  const Shape& input = graph.shape(node.inputs[0]);
  if (op == "Conv" || op == "ConvTranspose" || op == "MaxPool" || op == "AveragePool") {
    constexpr int64_t widest_window = 31;  // A wider one stands for a pool of the whole picture.
    const int64_t window =
        op.starts_with("Conv")
            ? std::max(graph.shape(node.inputs[1]).end()[-2], graph.shape(node.inputs[1]).back())
            : std::ranges::max(node.attribute("kernel_shape", Shape{1}));
    if (input.size() != 4 || window > widest_window) return std::nullopt;
    return window / 2 * std::ranges::max(node.attribute("dilations", Shape{1}));
  }
  if (op == "Resize") {
    if (node.attribute("coordinate_transformation_mode", std::string()) == "align_corners")
      return std::nullopt;
    return node.attribute("mode", std::string()) == "cubic" ? 2 : 1;
  }
  if (op == "DepthToSpace") return 1;
  const auto has_places = [&](ValueId value) {
    return graph.constant(value) != nullptr &&
           std::ranges::count_if(graph.shape(value), [](int64_t n) { return n > 1; }) > 1;
  };
  const bool is_on_one_axis =
      op == "Concat" || op == "Softmax" || op == "LogSoftmax" || op == "ArgMax";
  const bool is_local = is_on_one_axis         ? is_along_channels(graph.shape(node.outputs[0]),
                                                                   node.attribute<int64_t>("axis", -1))
                        : is_elementwise(node) ? std::ranges::none_of(node.inputs, has_places)
                                               : std::ranges::count(placeless, op) > 0;
  return is_local ? std::optional(0.0) : std::nullopt;
}

/// The radius of the output's receptive field, in pixels of the input.
std::optional<int64_t> reach_of(const Graph& graph, std::size_t output, int64_t height) {
  std::vector<double> reaches(graph.values.size());
  for (const Node& node : graph.nodes) {
    const double own = reach_of(graph, node).value_or(HUGE_VAL);
    double reach = 0;
    for (const ValueId input : node.inputs)
      reach = std::max(reach, input != no_value ? reaches[input] : 0);
    const Shape& shape = graph.shape(node.inputs[0]);
    const int64_t rows = shape.size() == 4 ? std::max<int64_t>(shape[2], 1) : height;
    if (own > 0) reach += own * static_cast<double>(height) / static_cast<double>(rows);
    for (const ValueId value : node.outputs) reaches[value] = reach;
  }
  const double reach = reaches[graph.outputs[output]];
  return std::isfinite(reach) ? std::optional(static_cast<int64_t>(std::ceil(reach)))
                              : std::nullopt;
}

/// The most bytes that are alive at once, before any fusing.
double peak_bytes(const Graph& graph) {
  std::vector<int> reads(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != no_value) ++reads[input];
    }
  }
  int64_t alive = graph.type(graph.inputs[0]).bytes();
  int64_t peak = alive;
  for (const Node& node : graph.nodes) {
    for (const ValueId output : node.outputs) alive += graph.type(output).bytes();
    peak = std::max(peak, alive);
    for (const ValueId input : node.inputs) {
      if (input != no_value && --reads[input] == 0 && graph.constant(input) == nullptr)
        alive -= graph.type(input).bytes();
    }
  }
  return static_cast<double>(peak);
}

}  // namespace

std::optional<Tiling> Tiling::find(const ImageHead& head, const PictureInput& input, Size size,
                                   const Try& try_size) {
  const std::size_t output = head.output().index();
  const auto scale_in = [&](const std::optional<Graph>& graph, Size given) {
    if (!graph) return -1.0;
    const Raster raster = head.raster(graph->shape(graph->outputs[output]));
    return raster.width * given.height == raster.height * given.width
               ? static_cast<double>(raster.width) / given.width
               : 0;
  };
  const std::optional<Graph> graph = try_size(size);
  Tiling tiling{.scale = scale_in(graph, size),
                .largest = size,
                .is_fixed = input.size.height > 0 || input.size.width > 0};
  // Tiles must start on the grid of the coarsest layer.
  int64_t grid = 1;
  for (const Node& node : graph->nodes) {
    if (node.op == "Conv")
      grid = std::max(grid,
                      size.height / std::max<int64_t>(graph->shape(node.outputs[0]).end()[-2], 1));
  }

  std::optional<int> least;  // The smallest step that works, even at another scale.
  bool keeps_scale = tiling.is_fixed;
  for (int step = 1; !keeps_scale && step <= size.width; ++step) {
    if (size.width % step != 0) continue;
    const Size larger{size.height + step, size.width + step};
    const double scale = scale_in(try_size(larger), larger);
    if (scale >= 0 && !least) least = step;
    keeps_scale = scale == tiling.scale;
    tiling.multiple = step;
  }
  if (!keeps_scale) return Tiling{.multiple = least.value_or(size.width)};

  const std::optional<int64_t> reach = reach_of(*graph, output, size.height);
  const bool has_whole_scale =
      tiling.scale > 0 && std::fmod(std::max(tiling.scale, 1 / tiling.scale), 1) == 0;
  tiling.grid = std::lcm(grid, tiling.multiple);
  if (!tiling.is_fixed) {
    constexpr double most_bytes = 256 << 20;
    const double side = std::sqrt(most_bytes / peak_bytes(*graph) * size.width * size.height);
    const auto rounded = static_cast<int>(
        round_up(static_cast<int64_t>(std::clamp(side, 128.0, 1024.0)), 4 * tiling.grid));
    tiling.largest = {rounded, rounded};
  }
  const int64_t shortest = std::min(tiling.largest.width, tiling.largest.height);
  if (reach && has_whole_scale && !head.needs_whole() && shortest >= 4 * tiling.grid) {
    tiling.margin =
        std::min(round_up(*reach, tiling.grid), shortest / 4 / tiling.grid * tiling.grid);
  }
  return tiling.margin || !tiling.is_fixed ? std::optional(tiling) : std::nullopt;
}

Size Tiling::size_for(int64_t width, int64_t height) const {
  const auto side = [&](int64_t length, int most) {
    return is_fixed || (margin && length > most) ? most
                                                 : static_cast<int>(round_up(length, multiple));
  };
  return {side(height, largest.height), side(width, largest.width)};
}

/// The last tile ends where the padded picture does, so that the network meets the true edges.
std::vector<Tiling::Tile> Tiling::along(int64_t length, int64_t tile) const {
  std::vector<Tile> tiles;
  const int64_t last = round_up(std::max<int64_t>(length - tile, 0), grid);
  for (int64_t done = 0; done < length; done = tiles.back().kept.end) {
    const int64_t start = std::clamp<int64_t>((done - margin.value_or(0)) / grid * grid, 0, last);
    tiles.push_back({start, {done, start == last ? length : start + tile - *margin}});
  }
  return tiles;
}

std::string Tiling::summary() const {
  std::string text = "at its own size";
  if (multiple > 1) text += fmt::format(", padded to a multiple of {}", multiple);
  if (margin)
    text += fmt::format(", in tiles of {}x{} with margins of {}", largest.height, largest.width,
                        *margin);
  return text;
}

Picture cut_out(const PictureView& picture, Area area) {
  const auto mirrored = [](int64_t place, int64_t length) {
    return place < length ? place : std::max<int64_t>(2 * (length - 1) - place, 0);
  };
  Picture piece(area.width, area.height);
  PictureView::Scratch scratch;
  for (int64_t y = 0; y < area.height; ++y) {
    const std::uint8_t* row = picture.row(mirrored(area.top + y, picture.height()), scratch);
    for (int64_t x = 0; x < area.width; ++x) {
      std::copy_n(row + Picture::channels * mirrored(area.left + x, picture.width()),
                  Picture::channels, piece.pixel(x, y));
    }
  }
  return piece;
}

}  // namespace infer
