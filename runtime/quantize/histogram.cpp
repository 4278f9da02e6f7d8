#include "quantize/histogram.h"

#include <array>
#include <cmath>
#include <functional>

namespace infer::quantize {
namespace {

constexpr int bins = 2048;
constexpr int steps = 255;

/// A narrower range holds nothing but noise, and its scale would underflow in products.
constexpr float least_width = 1e-12F;

Quantization quantization_over(Range range) {
  const float width = range.high - range.low;
  float scale = width / steps;
  // A runtime drops a Clip before a QuantizeLinear only if the quantised range is within the Clip's
  // bounds, so the scale must not round up.
  if (scale * steps > width) scale = std::nextafter(scale, 0.0F);
  return {scale, static_cast<int>(std::lround(-range.low / scale))};
}

}  // namespace

Histogram::Histogram(Range range) : range_(range), counts_(bins) {
  if (range_.high - range_.low < least_width) range_ = {0, 1};
}

void Histogram::add(std::span<const float> values) {
  // Neighbouring values often share a bin. Separate counters keep each increment from waiting for
  // the previous one.
  constexpr std::size_t lanes = 4;
  std::vector<std::array<std::uint32_t, lanes>> counts(bins);
  const float low = range_.low;
  const float density = bins / (range_.high - low);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float position = std::min(std::max(0.0F, (values[i] - low) * density), bins - 1.0F);
    counts[static_cast<int>(position)][i % lanes] += values[i] != 0 ? 1 : 0;
  }
  for (int bin = 0; bin < bins; ++bin) {
    for (const std::uint32_t count : counts[bin]) counts_[bin] += count;
  }
}

void Histogram::merge(const Histogram& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
}

double Histogram::error_within(Range kept) const {
  const double width = (double{range_.high} - range_.low) / bins;
  const double step = (double{kept.high} - kept.low) / steps;
  double error = 0;
  for (int bin = 0; bin < bins; ++bin) {
    const double centre = range_.low + (bin + 0.5) * width;
    const double clipped = std::max({kept.low - centre, centre - kept.high, 0.0});
    error += static_cast<double>(counts_[bin]) * (clipped * clipped + step * step / 12);
  }
  return error;
}

Quantization Histogram::best_quantization() const {
  constexpr int candidates = 128;
  Range best = range_;
  double least = error_within(best);
  // The ends hardly affect each other, so each is searched for in turn.
  for (const auto end : {&Range::high, &Range::low, &Range::high}) {
    for (int i = candidates; i > 0 && range_.*end != 0; --i) {
      Range kept = best;
      kept.*end = range_.*end * static_cast<float>(i) / candidates;
      if (const double error = error_within(kept); error < least) {
        least = error;
        best = kept;
      }
    }
  }
  return quantization_over(best);
}

}  // namespace infer::quantize
