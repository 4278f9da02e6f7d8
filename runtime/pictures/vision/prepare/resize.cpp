// A separable filter whose support widens when shrinking, with fixed-point weights and a rounding
// to 8 bits after each pass. The order of the floating-point operations decides the last bit.
#include "pictures/vision/prepare/resize.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "pictures/vision/prepare/weighted_sums.h"

namespace infer {
namespace {

using Filter = Preprocessing::Filter;

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

double radius(Filter filter) {
  switch (filter) {
    case Filter::lanczos: return 3;
    case Filter::bicubic: return 2;
    case Filter::box: return 0.5;
    default: return 1;
  }
}

double response(Filter filter, double offset) {
  if (filter == Filter::box) return offset > -0.5 && offset <= 0.5 ? 1 : 0;
  const double x = std::abs(offset);
  if (x >= radius(filter)) return 0;
  switch (filter) {
    case Filter::lanczos: return sinc(x) * sinc(x / 3);
    case Filter::hamming:  // Pillow's two constants are floats, and so do not add up to 1.
      return x == 0 ? 1 : sinc(x) * (0.54F + 0.46F * std::cos(x * std::numbers::pi));
    case Filter::bicubic:
      return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * -0.5;
    default: return 1 - x;
  }
}

int64_t rounded(double position) { return static_cast<int64_t>(std::floor(position + 0.5)); }

Sample filtered_sample(Filter filter, int64_t source_length, double scale, double centre) {
  const double widening = std::max(scale, 1.0);
  const double support = radius(filter) * widening;
  const auto first = std::max<int64_t>(rounded(centre - support), 0);
  const auto end = std::min(rounded(centre + support), source_length);

  std::vector<double> exact;
  double total = 0;
  for (int64_t i = first; i < end; ++i) {
    exact.push_back(response(filter, (static_cast<double>(i) - centre + 0.5) * (1 / widening)));
    total += exact.back();
  }
  Sample sample{first, {}};
  for (const double weight : exact) {
    sample.weights.push_back(
        total == 0 ? 0 : static_cast<std::int32_t>(std::lround(weight / total * unit_weight)));
  }
  return sample;
}

/// Pillow steps from centre to centre by repeated addition, and the error of that decides ties.
Samples nearest_samples(int64_t source_length, double scale, Range kept) {
  constexpr int64_t longest_walk = 1 << 20;  // Past any real picture's side.
  const int64_t start = kept.begin > longest_walk ? kept.begin : 0;
  Samples samples;
  double centre = (static_cast<double>(start) + 0.5) * scale;
  for (int64_t position = start; position < kept.end; ++position) {
    if (position >= kept.begin) {
      samples.push_back({std::min(static_cast<int64_t>(centre), source_length - 1), {unit_weight}});
    }
    centre += scale;
  }
  return samples;
}

Samples samples_over(Filter filter, Coverage source, Scaling scaling) {
  const int64_t source_length = divide_up(source.full_length, source.step);
  const double scale =
      static_cast<double>(source.full_length) / static_cast<double>(source.step * scaling.length);
  if (filter == Filter::nearest || scale == 1) {
    return nearest_samples(source_length, scale, scaling.kept);
  }
  const double edge = static_cast<double>(source.overhang) / static_cast<double>(source.step);
  Samples samples;
  for (int64_t position = scaling.kept.begin; position < scaling.kept.end; ++position) {
    const double centre = edge + (static_cast<double>(position) + 0.5) * scale;
    samples.push_back(filtered_sample(filter, source_length, scale, centre));
  }
  return samples;
}

Samples samples_of(Filter filter, Coverage source, Scaling scaling) {
  if (scaling.padded_length <= source.full_length) return samples_over(filter, source, scaling);
  Samples samples = samples_over(filter, {scaling.padded_length}, scaling);
  // The last pixel takes the weights of all its repeats.
  const int64_t last = source.full_length - 1;
  for (auto& [first, weights] : samples) {
    first = std::min(first, last);
    if (first + std::ssize(weights) <= last) continue;
    const auto repeats = weights.begin() + (last - first);
    *repeats = std::reduce(repeats, weights.end());
    weights.erase(repeats + 1, weights.end());
  }
  return samples;
}

/// Returns the range of source positions that `samples` read, and shifts the samples to count from
/// its start.
Range crop_to_reach(Samples& samples) {
  const Range reach = reach_of(samples);
  for (Sample& sample : samples) sample.first -= reach.begin;
  return reach;
}

}  // namespace

Picture resize(const PictureView& picture, Scaling x, Scaling y, Filter filter) {
  const auto keeps = [](Coverage axis, Scaling scaling) {
    return axis.step == 1 && scaling.length == axis.full_length && scaling.padded_length == 0 &&
           scaling.kept.end - scaling.kept.begin == scaling.length;
  };
  if (keeps(picture.x(), x) && keeps(picture.y(), y)) return picture.copy();
  Samples columns = samples_of(filter, picture.x(), x);
  Samples rows = samples_of(filter, picture.y(), y);
  // Very tall pictures shrink vertically first, or the picture between the passes would be huge.
  if (picture.height() > 100 * picture.width() && y.length < picture.height()) {
    const Picture between = sum_down(picture, rows, crop_to_reach(columns));
    return sum_across(between, columns, {0, between.height()});
  }
  const Picture between = sum_across(picture, columns, crop_to_reach(rows));
  return sum_down(between, rows, {0, between.width()});
}

}  // namespace infer
