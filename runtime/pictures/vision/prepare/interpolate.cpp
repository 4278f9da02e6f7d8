#include "pictures/vision/prepare/interpolate.h"

#include <algorithm>
#include <cmath>

namespace infer {
namespace {

/// Two neighbours along one axis, and the second's share.
struct Pair {
  int64_t first;
  int64_t second;
  float share;
};

/// Positions are rounded to floats, as in OpenCV, TensorFlow and PyTorch.
std::vector<Pair> pairs_of(int64_t stored_length, Scaling scaling, bool align_corners) {
  const auto source = static_cast<double>(std::max(scaling.padded_length, stored_length));
  const auto target = static_cast<double>(scaling.length);
  std::vector<Pair> pairs;
  for (int64_t i = scaling.kept.begin; i < scaling.kept.end; ++i) {
    const auto at = static_cast<double>(i);
    const auto position =
        static_cast<float>(align_corners ? at * (source - 1) / std::max(target - 1, 1.0)
                                         : (at + 0.5) * (1 / (target / source)) - 0.5);
    const auto first = static_cast<int64_t>(std::floor(position));
    pairs.push_back({std::clamp<int64_t>(first, 0, stored_length - 1),
                     std::clamp<int64_t>(first + 1, 0, stored_length - 1),
                     position - std::floor(position)});
  }
  return pairs;
}

/// For each output level, interpolates the rows above and below with `across`, and writes
/// `down(upper, lower, share)`.
template <typename Level, typename Across, typename Down>
void mix(const PictureView& picture, const std::vector<Pair>& columns,
         const std::vector<Pair>& rows, Level* output, const Across& across, const Down& down) {
  PictureView::Scratch scratch[2];
  for (const Pair& row : rows) {
    const std::uint8_t* upper = picture.row(row.first, scratch[0]);
    const std::uint8_t* lower = picture.row(row.second, scratch[1]);
    for (const Pair& column : columns) {
      for (int64_t c = 0; c < Picture::channels; ++c) {
        const auto level = [&](const std::uint8_t* line) {
          return across(line[column.first * Picture::channels + c],
                        line[column.second * Picture::channels + c], column.share);
        };
        *output++ = static_cast<Level>(down(level(upper), level(lower), row.share));
      }
    }
  }
}

}  // namespace

Picture interpolate_as_opencv(const PictureView& picture, Scaling x, Scaling y) {
  // Weights have 11 bits, and the second pass drops bits so as to multiply in 16.
  const auto weight = [](float share) { return static_cast<int>(std::rint(share * 2048)); };
  Picture result(x.kept.end - x.kept.begin, y.kept.end - y.kept.begin);
  mix(
      picture, pairs_of(picture.width(), x, false), pairs_of(picture.height(), y, false),
      result.pixel(0, 0),
      [&](int a, int b, float share) { return (a * weight(1 - share) + b * weight(share)) >> 4; },
      [&](int a, int b, float share) {
        return ((a * weight(1 - share) >> 16) + (b * weight(share) >> 16) + 2) >> 2;
      });
  return result;
}

std::vector<float> interpolate(const PictureView& picture, Scaling x, Scaling y,
                               bool align_corners) {
  const std::vector<Pair> columns = pairs_of(picture.width(), x, align_corners);
  const std::vector<Pair> rows = pairs_of(picture.height(), y, align_corners);
  std::vector<float> levels(columns.size() * rows.size() * Picture::channels);
  const auto between = [](float a, float b, float share) { return a + (b - a) * share; };
  mix(picture, columns, rows, levels.data(), between, between);
  return levels;
}

}  // namespace infer
