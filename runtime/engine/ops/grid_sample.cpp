#include <cmath>

#include "engine/ops/families.h"

namespace infer::ops {
namespace {

/// The pixels along one axis that a position reads. One outside the picture has the weight 0.
struct SampleTaps {
  int count = 0;
  std::array<int64_t, 4> indices{};
  std::array<float, 4> weights{};
};

class GridSampler {
 public:
  explicit GridSampler(const Node& node) : aligns_corners_(node.flag("align_corners")) {
    const auto mode = node.attribute<std::string>("mode", "linear");
    const auto padding = node.attribute<std::string>("padding_mode", "zeros");
    count_ = mode == "nearest" ? 1 : mode == "linear" || mode == "bilinear" ? 2 : 4;
    if (count_ == 4 && mode != "cubic" && mode != "bicubic") refuse("the mode '{}'", mode);
    reflects_ = padding == "reflection";
    is_bordered_ = reflects_ || padding == "border";
    if (!is_bordered_ && padding != "zeros") refuse("the padding '{}'", padding);
  }

  /// `place` runs from -1 to 1 across the picture.
  [[nodiscard]] SampleTaps taps(float place, int64_t length) const {
    const auto size = static_cast<double>(length);
    const double centre =
        aligns_corners_ ? (place + 1.0) / 2 * (size - 1) : ((place + 1.0) * size - 1) / 2;
    const double position = count_ < 4 ? padded(centre, size) : centre;
    const double first =
        count_ == 1 ? std::rint(position) : std::floor(position) - (count_ == 4 ? 1 : 0);
    SampleTaps taps{count_};
    for (int i = 0; i < count_; ++i) {
      const double index = padded(first + i, size);
      if (!(index >= 0 && index < size)) continue;
      taps.indices[i] = static_cast<int64_t>(index);
      taps.weights[i] = static_cast<float>(filter(std::abs(first + i - position)));
    }
    return taps;
  }

 private:
  [[nodiscard]] double padded(double position, double size) const {
    const double low = aligns_corners_ ? 0 : -0.5;
    const double span = aligns_corners_ ? size - 1 : size;
    if (reflects_ && span > 0)
      position = low + span - std::abs(std::fmod(std::abs(position - low), 2 * span) - span);
    return is_bordered_ ? std::clamp(position, 0.0, size - 1) : position;
  }

  [[nodiscard]] double filter(double x) const {
    constexpr double a = -0.75;
    if (count_ < 4) return count_ == 1 ? 1 : 1 - x;
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
  }

  bool aligns_corners_;
  bool reflects_;
  bool is_bordered_;
  int count_;
};

float sample(const float* plane, int64_t width, const SampleTaps& x, const SampleTaps& y) {
  float sum = 0;
  for (int row = 0; row < y.count; ++row) {
    for (int column = 0; column < x.count; ++column) {
      sum += y.weights[row] * x.weights[column] * plane[y.indices[row] * width + x.indices[column]];
    }
  }
  return sum;
}

}  // namespace

Binding grid_sample(const Call& call) {
  const Shape& data = call.float_shape(0);
  const Shape& grid = call.float_shape(1);
  if (data.size() != 4) refuse("data of {} axes", data.size());
  require(grid.size() == 4 && grid[0] == data[0] && grid[3] == 2 && data[2] > 0 && data[3] > 0,
          "the grid {} does not fit {}", shape_text(grid), shape_text(data));
  return {{{DataType::float32, {data[0], data[1], grid[1], grid[2]}}},
          Plain{},
          [sampler = GridSampler(call.node), data,
           points = grid[1] * grid[2]](const Operands& operands) {
            for (int64_t i = 0; i < data[0] * points; ++i) {
              const SampleTaps x = sampler.taps(operands.in(1)[2 * i], data[3]);
              const SampleTaps y = sampler.taps(operands.in(1)[2 * i + 1], data[2]);
              for (int64_t plane = i / points * data[1], end = plane + data[1]; plane < end;
                   ++plane) {
                operands.out()[plane * points + i % points] =
                    sample(operands.in() + plane * data[2] * data[3], data[3], x, y);
              }
            }
          }};
}

}  // namespace infer::ops
