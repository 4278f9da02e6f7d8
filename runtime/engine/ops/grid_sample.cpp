#include <cmath>

#include "engine/ops/families.h"

namespace infer {
namespace {

/// Brings a position back onto a map of `size` pixels, unless the padding is zeros.
double padded_position(const GridSampling& work, double position, double size) {
  if (work.padding == GridSampling::Padding::zeros) return position;
  const double low = work.aligns_corners ? 0 : -0.5;
  const double span = work.aligns_corners ? size - 1 : size;
  if (work.padding == GridSampling::Padding::reflection && span > 0 &&
      (position < low || position > low + span)) {
    position = low + span - std::abs(std::fmod(std::abs(position - low), 2 * span) - span);
  }
  return std::clamp(position, 0.0, size - 1);
}

double cubic_grid_weight(double distance) {
  constexpr double a = -0.75;
  const double x = std::abs(distance);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

GridSampling::Filter grid_filter_of(const Node& node) {
  const auto mode = node.attribute<std::string>("mode", "linear");
  if (mode == "nearest") return GridSampling::Filter::nearest;
  if (mode == "linear" || mode == "bilinear") return GridSampling::Filter::linear;
  if (mode == "cubic" || mode == "bicubic") return GridSampling::Filter::cubic;
  refuse("the mode '{}'", mode);
}

GridSampling::Padding grid_padding_of(const Node& node) {
  const auto padding = node.attribute<std::string>("padding_mode", "zeros");
  if (padding == "zeros") return GridSampling::Padding::zeros;
  if (padding == "border") return GridSampling::Padding::border;
  if (padding == "reflection") return GridSampling::Padding::reflection;
  refuse("the padding '{}'", padding);
}

}  // namespace

PointTaps GridSampling::taps(float coordinate, int64_t length) const {
  const auto size = static_cast<double>(length);
  const double centre = middle(length) + coordinate * radius(length);
  if (filter == Filter::linear) {
    return PointTaps::linear(padded_position(*this, centre, size), length);
  }
  PointTaps result;
  const auto add = [&](double pixel, double weight) {
    if (pixel >= 0 && pixel < size) {
      result.add({static_cast<int64_t>(pixel), static_cast<float>(weight)});
    }
  };
  if (filter == Filter::nearest) {
    add(std::rint(padded_position(*this, centre, size)), 1);
    return result;
  }
  for (const int step : {-1, 0, 1, 2}) {
    const double pixel = std::floor(centre) + step;
    add(padded_position(*this, pixel, size), cubic_grid_weight(pixel - centre));
  }
  return result;
}

Binding ops::grid_sample(const Call& call) {
  const Shape& grid = call.float_shape(1);
  if (call.float_shape().size() != 4) refuse("data of {} axes", call.rank());
  const FeatureMap input = FeatureMap::input_of(call);
  require(grid.size() == 4 && grid[0] == input.batch && grid[3] == 2, "the grid {} does not fit {}",
          shape_text(grid), shape_text(call.shape()));
  const FeatureMap output = input.output(call, input.channels, {1, grid[1], grid[2]});
  const GridSampling work{.batch = input.batch,
                          .height = input.extent[1],
                          .width = input.extent[2],
                          .channels = input.channels,
                          .points = output.pixels(),
                          .filter = grid_filter_of(call.node),
                          .padding = grid_padding_of(call.node),
                          .aligns_corners = call.node.flag("align_corners")};

  const auto evaluate = [=](const Operands& data) {
    output.for_each([&](int64_t image, int64_t channel, const Point& at) {
      const float* place = data.in(1) + 2 * (image * work.points + output.pixel(at));
      data.out()[output.offset(image, channel, at)] = static_cast<float>(
          input.sample(data.in(), image, channel, work.taps(place[1], work.height),
                       work.taps(place[0], work.width)));
    });
  };
  return {{output.type()}, input.suits_kernels() ? Work(work) : Plain{}, evaluate};
}

}  // namespace infer
