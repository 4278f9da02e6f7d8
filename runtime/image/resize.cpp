// A separable filter whose support widens when shrinking, with fixed-point weights and a rounding
// to 8 bits after each pass. The order of the floating-point operations decides the last bit.
#include "image/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

namespace infer {
namespace {

using Filter = Preprocessing::Filter;

constexpr int fraction_bits = 22;  // With 8 for the pixel, this leaves 2 for sign and overshoot.
constexpr std::int32_t one = 1 << fraction_bits;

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

/// One output position: a weighted sum of the source positions from `first` on.
struct Sample {
  int64_t first;
  std::vector<std::int32_t> weights;
};
using Samples = std::vector<Sample>;

int64_t rounded(double position) { return static_cast<int64_t>(std::floor(position + 0.5)); }

Sample filtered_sample(Filter filter, int64_t source_length, double scale, int64_t position) {
  const double widening = std::max(scale, 1.0);
  const double centre = (static_cast<double>(position) + 0.5) * scale;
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
        total == 0 ? 0 : static_cast<std::int32_t>(std::lround(weight / total * one)));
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
      samples.push_back({std::min(static_cast<int64_t>(centre), source_length - 1), {one}});
    }
    centre += scale;
  }
  return samples;
}

Samples samples_of(Filter filter, int64_t source_length, Scaling scaling) {
  const double scale = static_cast<double>(source_length) / static_cast<double>(scaling.length);
  if (filter == Filter::nearest || scale == 1) {
    return nearest_samples(source_length, scale, scaling.kept);
  }
  Samples samples;
  for (int64_t position = scaling.kept.begin; position < scaling.kept.end; ++position) {
    samples.push_back(filtered_sample(filter, source_length, scale, position));
  }
  return samples;
}

/// The source positions that `samples` read. The samples are shifted to count from its start.
Range crop_to_reach(Samples& samples) {
  const Range reach{samples.front().first,
                    samples.back().first + std::ssize(samples.back().weights)};
  for (Sample& sample : samples) sample.first -= reach.begin;
  return reach;
}

std::uint8_t to_byte(std::int32_t sum) {
  return static_cast<std::uint8_t>(std::clamp((sum + one / 2) >> fraction_bits, 0, 255));
}

Picture across(const Picture& source, const Samples& samples, Range rows) {
  Picture result(std::ssize(samples), rows.end - rows.begin);
  for (int64_t y = 0; y < result.height(); ++y) {
    std::uint8_t* output = result.pixel(0, y);
    for (const Sample& sample : samples) {
      const std::uint8_t* input = source.pixel(sample.first, rows.begin + y);
      std::array<std::int32_t, Picture::channels> sums{};
      for (const std::int32_t weight : sample.weights) {
        for (std::int32_t& sum : sums) sum += weight * *input++;
      }
      for (const std::int32_t sum : sums) *output++ = to_byte(sum);
    }
  }
  return result;
}

Picture down(const Picture& source, const Samples& samples, Range columns) {
  Picture result(columns.end - columns.begin, std::ssize(samples));
  std::vector<std::int32_t> sums(result.width() * Picture::channels);
  for (int64_t y = 0; y < result.height(); ++y) {
    std::ranges::fill(sums, 0);
    int64_t row = samples[y].first;
    for (const std::int32_t weight : samples[y].weights) {
      const std::uint8_t* input = source.pixel(columns.begin, row++);
      for (std::int32_t& sum : sums) sum += weight * *input++;
    }
    std::ranges::transform(sums, result.pixel(0, y), to_byte);
  }
  return result;
}

}  // namespace

Picture resize(const Picture& picture, Scaling x, Scaling y, Filter filter) {
  Samples columns = samples_of(filter, picture.width(), x);
  Samples rows = samples_of(filter, picture.height(), y);
  // Very tall pictures shrink vertically first, or the picture between the passes would be huge.
  if (picture.height() > 100 * picture.width() && y.length < picture.height()) {
    const Picture between = down(picture, rows, crop_to_reach(columns));
    return across(between, columns, {0, between.height()});
  }
  const Picture between = across(picture, columns, crop_to_reach(rows));
  return down(between, rows, {0, between.width()});
}

}  // namespace infer
