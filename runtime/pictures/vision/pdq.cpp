#include "pictures/vision/pdq.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <numeric>

namespace infer {
namespace {

constexpr std::size_t grid_side = 64;  // The side of the grid of samples.
// The frequencies along each axis, without the constant term.
constexpr std::size_t terms = 16;

using Samples = std::array<std::array<float, grid_side>, grid_side>;
using Spectrum = std::array<std::array<float, terms>, terms>;

/// The pixels along one axis that contribute to a sample, and their weights.
struct Taps {
  int64_t first;
  std::vector<float> weights;
};

/// PDQ blurs twice with a box, and then samples. Only what the samples need is computed.
Taps taps_for(std::size_t sample, int64_t length) {
  const int64_t width = divide_up(length, 2 * grid_side);
  const auto box = [&](int64_t place) {
    return Range{std::max<int64_t>(place - (width - 1) / 2, 0),
                 std::min(place + width / 2 + 1, length)};
  };
  const Range outer = box(static_cast<int64_t>((2 * sample + 1) * length / (2 * grid_side)));
  Taps taps{box(outer.begin).begin, {}};
  taps.weights.resize(box(outer.end - 1).end - taps.first);
  for (int64_t middle = outer.begin; middle < outer.end; ++middle) {
    const Range inner = box(middle);
    const float weight =
        1 / static_cast<float>((outer.end - outer.begin) * (inner.end - inner.begin));
    for (int64_t place = inner.begin; place < inner.end; ++place)
      taps.weights[place - taps.first] += weight;
  }
  return taps;
}

/// The boxes and the samples lie off centre, so a mirrored picture has samples of its own.
Taps mirrored(Taps taps, int64_t length) {
  taps.first = length - taps.first - std::ssize(taps.weights);
  std::ranges::reverse(taps.weights);
  return taps;
}

/// The samples of the picture as it is, and mirrored from left to right.
std::array<Samples, 2> luma_samples(const PictureView& picture, bool is_upside_down) {
  std::array<std::vector<Taps>, 2> columns;
  for (std::size_t x = 0; x < grid_side; ++x) {
    columns[0].push_back(taps_for(x, picture.width()));
    columns[1].push_back(mirrored(columns[0].back(), picture.width()));
  }
  std::array<Samples, 2> samples{};
  PictureView::Scratch scratch;
  std::vector<float> line(picture.width() * Picture::channels);
  for (std::size_t y = 0; y < grid_side; ++y) {
    Taps rows = taps_for(y, picture.height());
    if (is_upside_down) rows = mirrored(std::move(rows), picture.height());
    std::ranges::fill(line, 0);
    for (int64_t row = rows.first; const float weight : rows.weights) {
      const std::uint8_t* levels = picture.row(row++, scratch);
      // GCC does not vectorise a ranges::transform of two ranges.
      for (std::size_t i = 0; i < line.size(); ++i)
        line[i] += weight * static_cast<float>(levels[i]);
    }
    for (std::size_t i = 0; i < 2 * grid_side; ++i) {
      const auto& [first, weights] = columns[i / grid_side][i % grid_side];
      float sum = 0;
      for (const float* rgb = &line[first * Picture::channels]; const float weight : weights) {
        sum += weight * (0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2]);
        rgb += Picture::channels;
      }
      samples[i / grid_side][y][i % grid_side] = sum;
    }
  }
  return samples;
}

int quality_of(const Samples& samples) {
  const auto step = [](float one, float other) {
    return std::abs(static_cast<int>((one - other) * 100 / 255));
  };
  int sum = 0;
  for (std::size_t i = 0; i < grid_side; ++i) {
    for (std::size_t j = 1; j < grid_side; ++j)
      sum += step(samples[i][j], samples[i][j - 1]) + step(samples[j][i], samples[j - 1][i]);
  }
  return std::min(sum / 90, 100);
}

Spectrum spectrum_of(const Samples& samples) {
  using Rows = std::array<std::array<float, grid_side>, terms>;
  static const Rows cosines = [] {
    Rows rows{};
    for (std::size_t i = 0; i < terms * grid_side; ++i) {
      const std::size_t term = i / grid_side;
      const std::size_t place = i % grid_side;
      const auto turns = static_cast<double>((term + 1) * (2 * place + 1));
      rows[term][place] = static_cast<float>(std::sqrt(2.0 / grid_side) *
                                             std::cos(std::numbers::pi * turns / (2 * grid_side)));
    }
    return rows;
  }();
  Spectrum spectrum{};
  for (std::size_t i = 0; i < terms; ++i) {
    std::array<float, grid_side> down{};
    for (std::size_t y = 0; y < grid_side; ++y) {
      for (std::size_t x = 0; x < grid_side; ++x) down[x] += cosines[i][y] * samples[y][x];
    }
    for (std::size_t j = 0; j < terms; ++j)
      spectrum[i][j] = std::transform_reduce(down.begin(), down.end(), cosines[j].begin(), 0.0F);
  }
  return spectrum;
}

Hash256 hash_of(const Spectrum& spectrum, bool swaps_axes) {
  std::array<float, terms * terms> values{};
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] = swaps_axes ? spectrum[k % terms][k / terms] : spectrum[k / terms][k % terms];
  std::array sorted = values;
  float* median = &sorted[sorted.size() / 2 - 1];
  std::ranges::nth_element(sorted, median);
  Hash256 hash{};
  for (std::size_t k = 0; k < values.size(); ++k)
    hash[3 - k / 64] |= std::uint64_t{values[k] > *median ? 1U : 0U} << (k % 64);
  return hash;
}

}  // namespace

std::string to_text(const Hash256& hash) { return fmt::format("{:016x}", fmt::join(hash, "")); }

std::optional<Hash256> hash_from_text(std::string_view text) {
  constexpr std::size_t digits = 16;
  Hash256 hash{};
  if (text.size() != digits * hash.size()) return std::nullopt;
  for (const char* next = text.data(); std::uint64_t & word : hash) {
    if (std::from_chars(next, next + digits, word, 16).ptr != next + digits) return std::nullopt;
    next += digits;
  }
  return hash;
}

PdqHashes pdq_hashes(const PictureView& picture) {
  constexpr int64_t least_side = 5;
  if (std::min(picture.width(), picture.height()) < least_side) return {};
  PdqHashes hashes;
  for (std::size_t next = 0; const bool is_upside_down : {false, true}) {
    for (const Samples& samples : luma_samples(picture, is_upside_down)) {
      if (next == 0) hashes.quality = quality_of(samples);
      const Spectrum spectrum = spectrum_of(samples);
      for (const bool swaps_axes : {false, true})
        hashes.orientations.at(next++) = hash_of(spectrum, swaps_axes);
    }
  }
  return hashes;
}

}  // namespace infer
