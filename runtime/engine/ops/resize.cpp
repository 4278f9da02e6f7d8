// Every form of Resize is reduced to a table of taps for each axis.
#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/ops/axes.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

using Taps = Resampling::Taps;

/// How one axis is resized. The scale is a fraction, so that a ratio of two sizes stays exact.
struct Stretch {
  int64_t input = 1;
  int64_t output = 1;
  double numerator = 1;
  double denominator = 1;
  double region_start = 0;
  double region_end = 1;

  [[nodiscard]] double scale() const { return numerator / denominator; }
  [[nodiscard]] bool is_identity() const {
    return input == output && numerator == denominator && region_start == 0 && region_end == 1;
  }
};

/// Turns a Resize's attributes into taps: which inputs each output reads, and with what weights.
class Sampler {
 public:
  explicit Sampler(const Node& node)
      : mode_(node.attribute<std::string>("mode", "nearest")),
        coordinates_(node.attribute<std::string>("coordinate_transformation_mode", "half_pixel")),
        rounding_(node.attribute<std::string>("nearest_mode", "round_prefer_floor")),
        cubic_(node.attribute("cubic_coeff_a", -0.75F)),
        antialias_(node.flag("antialias")),
        exclude_outside_(node.flag("exclude_outside")) {
    if (mode_ != "nearest" && mode_ != "linear" && mode_ != "cubic") refuse("the mode '{}'", mode_);
  }

  [[nodiscard]] bool crops() const { return coordinates_ == "tf_crop_and_resize"; }

  [[nodiscard]] int64_t tap_count(const Stretch& axis) const {
    if (mode_ == "nearest") return 1;
    return 2 * static_cast<int64_t>(std::ceil((mode_ == "cubic" ? 2 : 1) / narrowing(axis)));
  }

  /// An output that a crop puts outside the input gets the index -1 for its first tap.
  [[nodiscard]] Taps taps(const Stretch& axis) const {
    Taps taps{axis.input, axis.output, tap_count(axis), {}, {}};
    for (int64_t output = 0; output < axis.output; ++output) {
      const double position = source(axis, static_cast<double>(output));
      if (crops() && !(position >= 0 && position <= static_cast<double>(axis.input - 1))) {
        taps.indices.resize(taps.indices.size() + taps.count, -1);
        taps.weights.resize(taps.indices.size());
      } else if (mode_ == "nearest") {
        taps.indices.push_back(std::clamp<int64_t>(nearest(axis, position), 0, axis.input - 1));
        taps.weights.push_back(1);
      } else {
        add_neighbours(axis, position, taps);
      }
    }
    return taps;
  }

 private:
  [[nodiscard]] double narrowing(const Stretch& axis) const {
    return antialias_ ? std::min(axis.scale(), 1.0) : 1;
  }

  [[nodiscard]] double source(const Stretch& axis, double x) const {
    const auto last_input = static_cast<double>(axis.input - 1);
    const auto last_output = static_cast<double>(axis.output - 1);
    const auto unscaled = [&](double at) { return at * axis.denominator / axis.numerator; };
    const double centred = unscaled(x + 0.5) - 0.5;
    if (coordinates_ == "half_pixel") return centred;
    if (coordinates_ == "pytorch_half_pixel") return axis.output > 1 ? centred : 0;
    if (coordinates_ == "half_pixel_symmetric") {
      return centred + (last_input + 1 - unscaled(last_output + 1)) / 2;
    }
    if (coordinates_ == "asymmetric") return unscaled(x);
    if (coordinates_ == "tf_half_pixel_for_nn") return unscaled(x + 0.5);
    if (coordinates_ == "align_corners") return axis.output > 1 ? x * last_input / last_output : 0;
    if (!crops()) refuse("the coordinate transformation '{}'", coordinates_);
    const double fraction = axis.output > 1 ? x / last_output : 0.5;
    return std::lerp(axis.region_start, axis.region_end, fraction) * last_input;
  }

  [[nodiscard]] int64_t nearest(const Stretch& axis, double position) const {
    // A scale is only a float: 11 / 1.1 must come to 10, and not to just below it.
    if (axis.denominator == 1 && position < 0x1p20) position = static_cast<float>(position);
    const auto up = [](double x) { return static_cast<int64_t>(std::ceil(x)); };
    const auto down = [](double x) { return static_cast<int64_t>(std::floor(x)); };
    if (rounding_ == "round_prefer_floor") return up(position - 0.5);
    if (rounding_ == "round_prefer_ceil") return down(position + 0.5);
    if (rounding_ == "floor") return down(position);
    if (rounding_ == "ceil") return up(position);
    // "by_direction" is our name for what Resize did at opset 10.
    if (rounding_ != "by_direction") refuse("the nearest_mode '{}'", rounding_);
    return axis.scale() < 1 ? up(position) : down(position);
  }

  [[nodiscard]] double filter(double distance) const {
    const double x = std::abs(distance);
    if (mode_ == "linear") return std::max(1 - x, 0.0);
    if (x <= 1) return ((cubic_ + 2) * x - (cubic_ + 3)) * x * x + 1;
    return x < 2 ? cubic_ * (((x - 5) * x + 8) * x - 4) : 0;
  }

  void add_neighbours(const Stretch& axis, double position, Taps& taps) const {
    const int64_t first = static_cast<int64_t>(std::floor(position)) - taps.count / 2 + 1;
    const auto weight = [&](int64_t index) {
      if (exclude_outside_ && (index < 0 || index >= axis.input)) return 0.0;
      return filter((static_cast<double>(index) - position) * narrowing(axis));
    };
    double total = 0;
    for (int64_t index = first; index < first + taps.count; ++index) total += weight(index);
    for (int64_t index = first; index < first + taps.count; ++index) {
      taps.indices.push_back(std::clamp<int64_t>(index, 0, axis.input - 1));
      taps.weights.push_back(static_cast<float>(weight(index) / total));
    }
  }

  std::string mode_;
  std::string coordinates_;
  std::string rounding_;
  double cubic_;
  bool antialias_;
  bool exclude_outside_;
};

/// Exporters may omit an optional input, or give an empty tensor for it.
bool is_given(const Call& call, std::size_t input) {
  return call.has(input) && call.type(input).count() > 0;
}

void set_scales(const Call& call, const std::vector<Stretch*>& named) {
  const std::vector<double> scales = call.numbers(2);
  require(scales.size() == named.size(), "there must be {} scales", named.size());
  for (std::size_t i = 0; i < named.size(); ++i) {
    const double exact = scales[i] * static_cast<double>(named[i]->input);
    require(scales[i] > 0 && exact <= max_elements, "a scale cannot be {}", scales[i]);
    // Rounding to float makes 0.7 * 10 exactly 7, as the exporter meant.
    named[i]->output = static_cast<int64_t>(exact < 0x1p20 ? static_cast<float>(exact) : exact);
    named[i]->numerator = scales[i];
  }
}

void set_sizes(const Call& call, const std::vector<Stretch*>& named) {
  const Shape sizes = call.integers(3);
  require(sizes.size() == named.size(), "there must be {} sizes", named.size());
  element_count(sizes);  // Throws for a negative size.
  for (std::size_t i = 0; i < named.size(); ++i) {
    named[i]->output = sizes[i];
    named[i]->numerator = static_cast<double>(sizes[i]);
    named[i]->denominator = static_cast<double>(named[i]->input);
  }
  const auto policy = call.node.attribute<std::string>("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") return;
  if (policy != "not_larger" && policy != "not_smaller") refuse("the policy '{}'", policy);
  const auto extremes = std::ranges::minmax(named, {}, &Stretch::scale);
  const Stretch common = policy == "not_larger" ? *extremes.min : *extremes.max;
  for (Stretch* axis : named) {
    axis->numerator = common.numerator;
    axis->denominator = common.denominator;
    const double exact = common.scale() * static_cast<double>(axis->input);
    require(exact <= max_elements, "the size {} is too large", exact);
    axis->output = std::llround(exact);
  }
}

std::vector<Stretch> stretches(const Call& call, bool crops) {
  require(call.type().count() > 0, "the input {} is empty", shape_text(call.shape()));
  std::vector<Stretch> all;
  for (const int64_t dim : call.shape()) all.push_back({dim, dim});
  const Shape axes = call.node.attribute("axes", all_axes(call.rank()));
  axis_flags(axes, call.rank());  // Throws if an axis is named twice.
  std::vector<Stretch*> named;
  for (const int64_t axis : axes) named.push_back(&all[resolve_axis(axis, call.rank())]);

  require(is_given(call, 2) != is_given(call, 3), "it needs either scales or sizes");
  (is_given(call, 2) ? set_scales : set_sizes)(call, named);
  if (crops && is_given(call, 1)) {
    const std::vector<double> region = call.numbers(1);
    require(region.size() == 2 * named.size(), "roi must have {} values", 2 * named.size());
    for (std::size_t i = 0; i < named.size(); ++i) {
      named[i]->region_start = region[i];
      named[i]->region_end = region[named.size() + i];
    }
  }
  return all;
}

/// An axis that changes, with its strides.
struct Resized {
  int64_t axis;
  Taps taps;
  int64_t input_stride;
  int64_t output_stride;

  [[nodiscard]] int64_t first_tap(int64_t output) const {
    return output / output_stride % taps.output * taps.count;
  }
};

/// Interpolates output element `output`. `input` is already offset along all axes but `axes`.
template <typename T>
double blend(std::span<const Resized> axes, const T* input, int64_t output) {
  if (axes.empty()) return static_cast<double>(*input);
  const Taps& taps = axes[0].taps;
  double sum = 0;
  for (int64_t tap = axes[0].first_tap(output), end = tap + taps.count; tap < end; ++tap) {
    sum += taps.weights[tap] *
           blend(axes.subspan(1), input + taps.indices[tap] * axes[0].input_stride, output);
  }
  return sum;
}

template <typename T>
T nearest(double value) {
  if constexpr (std::is_floating_point_v<T>) return static_cast<T>(value);
  using Limits = std::numeric_limits<T>;
  return convert<T>(std::clamp(std::rint(value), static_cast<double>(Limits::min()),
                               static_cast<double>(Limits::max())));
}

Work kernel_form(const Call& call, const std::vector<Resized>& axes) {
  const bool fits =
      axes.back().axis - axes.front().axis < 2 && std::ranges::all_of(axes, [](const Resized& r) {
        return std::ranges::count(r.taps.indices, -1) == 0;
      });
  if (!fits || call.type().element != DataType::float32) return Plain{};
  return Resampling{.outer = count_between(call.shape(), 0, axes.front().axis),
                    .y = axes.size() == 2 ? axes.front().taps : Taps{},
                    .x = axes.back().taps,
                    .inner = axes.back().input_stride};
}

}  // namespace

Binding resize(const Call& call) {
  const Sampler sampler(call.node);
  const std::vector<Stretch> all = stretches(call, sampler.crops());
  TensorType type{call.type().element, {}};
  for (const Stretch& axis : all) type.shape.push_back(axis.output);
  check_size(type, call.graph.limits);
  if (type.count() == 0) return rearrange(call, {type.shape}, {});

  Shape unchanged = dense_strides(call.shape());
  const Shape output_strides = dense_strides(type.shape);
  std::vector<Resized> axes;
  for (int64_t axis = 0; axis < call.rank(); ++axis) {
    if (all[axis].is_identity()) continue;
    check_size({DataType::int64, {all[axis].output, sampler.tap_count(all[axis])}},
               call.graph.limits);
    axes.push_back(
        {axis, sampler.taps(all[axis]), std::exchange(unchanged[axis], 0), output_strides[axis]});
  }
  if (axes.empty()) return identity(call);

  const StridedLoop<2> loop(type.shape, {unchanged, output_strides});
  const float outside = call.node.attribute("extrapolation_value", 0.0F);
  return {{type}, kernel_form(call, axes), [=](const Operands& data) {
            visit_element(type.element, [&]<typename T>(T) {
              loop.for_each([&](const auto& at) {
                const bool is_outside = std::ranges::any_of(
                    axes, [&](const Resized& r) { return r.taps.indices[r.first_tap(at[1])] < 0; });
                data.out<T>()[at[1]] =
                    nearest<T>(is_outside ? outside : blend(axes, data.in<T>() + at[0], at[1]));
              });
            });
          }};
}

}  // namespace infer::ops
