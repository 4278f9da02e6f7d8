#include <algorithm>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

/// The input position that a padded `position` copies, in a mode other than "constant".
int64_t mirrored(const std::string& mode, int64_t position, int64_t dim) {
  const auto modulo = [](int64_t a, int64_t b) { return (a % b + b) % b; };
  if (mode == "wrap") return modulo(position, dim);
  if (mode == "edge" || dim == 1) return std::clamp<int64_t>(position, 0, dim - 1);
  return dim - 1 - std::abs(modulo(position, 2 * (dim - 1)) - (dim - 1));
}

/// A stretch of a padded axis that reads the input with a step of 1, -1 or 0.
struct Run {
  int64_t from = 0;
  int64_t to = 0;
  int64_t length = 1;
  int64_t step = 0;
};

/// Usual padding has 3 runs on each of two axes. Only padding far larger than the input nears this.
constexpr std::size_t max_runs = 4096;

std::vector<Run> runs_of(const std::string& mode, int64_t dim, int64_t before, int64_t length) {
  std::vector<Run> runs;
  for (int64_t to = 0; to < length && runs.size() <= max_runs; to += runs.back().length) {
    const int64_t position = to - before;
    const int64_t from = mirrored(mode, position, dim);
    const int64_t step = mode == "wrap" ? 1 : mirrored(mode, position + 1, dim) - from;
    const int64_t standing = position < 0 ? -position : length;
    const int64_t reach = step == 0 ? standing : step > 0 ? dim - from : from + 1;
    runs.push_back({from, to, std::min(reach, length - to), step});
  }
  return runs;
}

/// Copies one box for each combination of the axes' runs. Cropping comes before padding.
Binding pad_from_input(const Call& call, const std::string& mode, const Shape& before,
                       const Shape& after, const Shape& output) {
  if (mode != "reflect" && mode != "edge" && mode != "wrap") refuse("the mode '{}'", mode);
  if (element_count(output) == 0) return rearrange(call, {output}, {});
  std::vector<std::vector<Run>> runs;
  std::size_t boxes = 1;
  for (int64_t axis = 0; axis < call.rank(); ++axis) {
    const int64_t cropped = std::max<int64_t>(-before[axis], 0);
    const int64_t dim = call.shape()[axis] - cropped + std::min<int64_t>(after[axis], 0);
    require(dim > 0, "there is nothing to pad with");
    runs.push_back(runs_of(mode, dim, before[axis] + cropped, output[axis]));
    for (Run& run : runs.back()) run.from += cropped;
    boxes *= runs.back().size();
    if (boxes > max_runs) refuse("padding that repeats the input so many times");
  }

  const Shape input_strides = dense_strides(call.shape());
  const Shape output_strides = dense_strides(output);
  Rearrangement work;
  for (std::size_t box = 0; box < boxes; ++box) {
    Shape shape;
    Shape strides;
    StridedLoop<2>::Offsets start{};
    for (std::size_t axis = 0, rest = box; axis < runs.size(); rest /= runs[axis++].size()) {
      const Run& run = runs[axis][rest % runs[axis].size()];
      shape.push_back(run.length);
      strides.push_back(run.step * input_strides[axis]);
      start[0] += run.from * input_strides[axis];
      start[1] += run.to * output_strides[axis];
    }
    work.copies.push_back({{shape, {strides, output_strides}, start}});
  }
  return rearrange(call, {output}, work);
}

}  // namespace

Shape pad_amounts(const Call& call) {
  const Shape given = call.integers(1);
  const Shape axes = call.has(3) ? call.integers(3) : all_axes(call.rank());
  require(given.size() == 2 * axes.size(), "pads must have two values for each of {} axes",
          axes.size());
  Shape amounts(2 * call.rank(), 0);
  for (std::size_t i = 0; i < given.size(); ++i) {
    const int64_t axis = resolve_axis(axes[i % axes.size()], call.rank());
    require(given[i] >= -max_elements && given[i] <= max_elements, "pads cannot hold {}", given[i]);
    amounts[i < axes.size() ? axis : call.rank() + axis] = given[i];
  }
  return amounts;
}

// A negative amount crops.
Binding pad(const Call& call) {
  const Shape amounts = pad_amounts(call);
  const Shape before(amounts.begin(), amounts.begin() + call.rank());
  const Shape after(amounts.begin() + call.rank(), amounts.end());
  Shape output = call.shape();
  for (int64_t axis = 0; axis < call.rank(); ++axis) output[axis] += before[axis] + after[axis];
  const auto mode = call.node.attribute<std::string>("mode", "constant");
  if (mode != "constant") return pad_from_input(call, mode, before, after, output);

  const Shape input_strides = dense_strides(call.shape());
  const Shape output_strides = dense_strides(output);
  Shape kept = call.shape();
  StridedLoop<2>::Offsets start{};
  for (int64_t axis = 0; axis < call.rank(); ++axis) {
    const int64_t cropped = std::max<int64_t>(-before[axis], 0);
    kept[axis] = std::max<int64_t>(kept[axis] - cropped - std::max<int64_t>(-after[axis], 0), 0);
    if (kept[axis] == 0) continue;
    start[0] += cropped * input_strides[axis];
    start[1] += std::max<int64_t>(before[axis], 0) * output_strides[axis];
  }
  const Tensor fill = call.has(2) ? call.constant(2) : Tensor(call.type().element, {});
  require(fill.type() == call.type().element && element_count(fill.shape()) == 1,
          "the padding must be one value of the input's type");
  return rearrange(
      call, {output},
      {{{{kept, {input_strides, output_strides}, start}}}, fill, element_count(output)});
}

}  // namespace infer::ops
