#include "pictures/vision/prepare/weighted_sums.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/os/processor.h"

namespace infer {
namespace {

constexpr int64_t band = 8;      ///< Rows that are summed across at once, one in each lane.
constexpr int64_t stretch = 32;  ///< Samples whose source pixels are gathered at once, into L1.

using Lanes [[gnu::vector_size(band * 4)]] = std::int32_t;
/// A pixel from each row of a band, with red in the lowest byte and anything in the highest.
using Column = std::array<std::int32_t, band>;
static_assert(std::endian::native == std::endian::little);

/// Rounds a sum, or a vector of them, to a level from 0 to 255.
template <typename Sum>
void round_to_level(Sum& sum) {
  sum = (sum + unit_weight / 2) >> weight_fraction_bits;
  sum = sum < 0 ? 0 : sum;
  sum = sum > 255 ? 255 : sum;
}

Column weigh(const Column* column, const std::vector<std::int32_t>& weights) {
  Lanes sums[Picture::channels]{};
  for (const std::int32_t weight : weights) {
    Lanes pixels;
    std::memcpy(&pixels, column++, sizeof pixels);
    for (int c = 0; c < Picture::channels; ++c) sums[c] += (pixels >> (8 * c) & 255) * weight;
  }
  for (Lanes& sum : sums) round_to_level(sum);
  return std::bit_cast<Column>(sums[0] | sums[1] << 8 | sums[2] << 16);
}

Picture across(const PictureView& source, const Samples& samples, Range rows) {
  Picture result(std::ssize(samples), rows.end - rows.begin);
  std::vector<Column> columns;
  PictureView::Scratch scratch[band];
  for (int64_t top = 0; top < result.height(); top += band) {
    const std::uint8_t* inputs[band];
    std::uint8_t* outputs[band];
    for (int64_t lane = 0; lane < band; ++lane) {
      const int64_t y = std::min(top + lane, result.height() - 1);  // A short band repeats a row.
      inputs[lane] = source.row(rows.begin + y, scratch[lane]);
      outputs[lane] = result.pixel(0, y);
    }
    for (int64_t left = 0; left < result.width(); left += stretch) {
      const auto part = std::span(samples).subspan(left, std::min(stretch, result.width() - left));
      const Range reach = reach_of(part);
      columns.resize(reach.end - reach.begin);
      for (int64_t from = reach.begin * Picture::channels; Column & column : columns) {
        for (int64_t lane = 0; lane < band; ++lane)
          std::memcpy(&column[lane], inputs[lane] + from, 4);
        from += Picture::channels;
      }
      for (int64_t to = left * Picture::channels; const Sample& sample : part) {
        const Column sum = weigh(columns.data() + (sample.first - reach.begin), sample.weights);
        for (int64_t lane = 0; lane < band; ++lane)
          std::memcpy(outputs[lane] + to, &sum[lane], Picture::channels);
        to += Picture::channels;
      }
    }
  }
  return result;
}

Picture down(const PictureView& source, const Samples& samples, Range columns) {
  Picture result(columns.end - columns.begin, std::ssize(samples));
  std::vector<std::int32_t> sums(result.width() * Picture::channels);
  PictureView::Scratch scratch;
  for (int64_t y = 0; y < result.height(); ++y) {
    std::ranges::fill(sums, 0);
    int64_t row = samples[y].first;
    for (const std::int32_t weight : samples[y].weights) {
      const std::uint8_t* input = source.row(row++, scratch) + columns.begin * Picture::channels;
      for (std::int32_t& sum : sums) sum += weight * *input++;
    }
    std::ranges::transform(sums, result.pixel(0, y), [](std::int32_t sum) {
      round_to_level(sum);
      return static_cast<std::uint8_t>(sum);
    });
  }
  return result;
}

#if defined(__x86_64__)
/// `pass`, compiled again for AVX2, since SSE2 cannot multiply 32-bit lanes.
template <auto pass>
[[gnu::target("avx2"), gnu::flatten]] Picture with_avx2(const PictureView& source,
                                                        const Samples& samples, Range range) {
  return pass(source, samples, range);
}
#endif

template <auto pass>
Picture fastest(const PictureView& source, const Samples& samples, Range range) {
#if defined(__x86_64__)
  if (has(Feature::avx2)) return with_avx2<pass>(source, samples, range);
#endif
  return pass(source, samples, range);
}

}  // namespace

Picture sum_across(const PictureView& source, const Samples& samples, Range rows) {
  return fastest<across>(source, samples, rows);
}

Picture sum_down(const PictureView& source, const Samples& samples, Range columns) {
  return fastest<down>(source, samples, columns);
}

}  // namespace infer
