#include "pictures/media/tiff_samples.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace infer {
namespace {

using Colours = TiffSamples::Colours;

template <typename T>
T load(const std::byte* row, int64_t index) {
  T value{};
  std::memcpy(&value, row + index * sizeof value, sizeof value);
  return value;
}

/// Whole bytes are in the host's order. Other widths are packed with their highest bit first.
std::uint32_t natural_at(const std::byte* row, int64_t index, int bits) {
  if (bits == 8) return load<std::uint8_t>(row, index);
  if (bits == 16) return load<std::uint16_t>(row, index);
  if (bits == 32) return load<std::uint32_t>(row, index);
  std::uint32_t value = 0;
  for (int64_t bit = index * bits; bit < (index + 1) * bits; ++bit) {
    value = 2 * value + (std::to_integer<std::uint32_t>(row[bit / 8]) >> (7 - bit % 8)) % 2;
  }
  return value;
}

float from_half(std::uint16_t bits) {
  const int exponent = bits / 1024 % 32;
  const auto size = std::ldexp(static_cast<float>(bits % 1024 + (exponent > 0 ? 1024 : 0)),
                               std::max(exponent, 1) - 25);
  return bits < 0x8000 ? size : -size;
}

/// By way of XYZ under D50, with Bradford's adaptation.
std::array<std::uint8_t, 4> from_lab(float lightness, float a, float b) {
  const auto linear = [](float t) {
    return t > 6.0F / 29 ? t * t * t : (t - 4.0F / 29) * 108 / 841;
  };
  const float middle = (lightness + 16) / 116;
  const float x = 0.96422F * linear(middle + a / 500);
  const float y = linear(middle);
  const float z = 0.82521F * linear(middle - b / 200);
  const auto encoded = [](float light) {
    return level_of(light <= 0.0031308F ? 12.92F * light
                                        : 1.055F * std::pow(light, 1 / 2.4F) - 0.055F);
  };
  return {encoded(3.1338561F * x - 1.6168667F * y - 0.4906146F * z),
          encoded(-0.9787684F * x + 1.9161415F * y + 0.033454F * z),
          encoded(0.0719453F * x - 0.2289914F * y + 1.4052427F * z), 255};
}

}  // namespace

std::uint8_t level_of(float fraction) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative.
  return static_cast<std::uint8_t>(fraction > 0 ? std::min(fraction, 1.0F) * 255 + 0.5F : 0);
}

int TiffSamples::channels() const {
  return colours <= Colours::palette ? 1 : colours == Colours::inks ? 4 : 3;
}

bool TiffSamples::is_readable() const {
  if (numbers == Numbers::real)
    return colours != Colours::palette && colours < Colours::lab &&
           (bits == 16 || bits == 32 || bits == 64);
  if (colours >= Colours::lab) return bits == 8 || bits == 16;
  return bits >= 1 && (bits <= 16 || (bits == 32 && colours != Colours::palette));
}

void TiffSamples::clip_to_bytes() {
  const float step =
      numbers == Numbers::real ? 1 : 1 / static_cast<float>((int64_t{1} << bits) - 1);
  black = numbers == Numbers::integer ? 0.5F : 0;
  white = black + 255 * step;
}

float TiffSamples::at(const std::byte* row, int64_t index) const {
  if (numbers == Numbers::real) {
    return bits == 16   ? from_half(load<std::uint16_t>(row, index))
           : bits == 32 ? load<float>(row, index)
                        : static_cast<float>(std::clamp(load<double>(row, index), -1e38, 1e38));
  }
  const std::uint32_t sign =
      numbers == Numbers::integer && colours < Colours::lab ? 1U << (bits - 1U) : 0;
  return static_cast<float>(natural_at(row, index, bits) ^ sign) /
         static_cast<float>((int64_t{1} << bits) - 1);
}

std::array<std::uint8_t, 4> TiffSamples::pixel(const float* samples) const {
  const auto level = [&](int i) { return level_of((samples[i] - black) / (white - black)); };
  const auto inverse = [&](int i) { return static_cast<std::uint8_t>(255 - level(i)); };
  const float largest = bits == 8 ? 255 : 65535.0F / 256;
  const auto twos_complement = [&](int i) {
    return samples[i] * largest - (samples[i] > 0.5F ? 256.0F : 0.0F);
  };
  switch (colours) {
    case Colours::grey: return {level(0), level(0), level(0), 255};
    case Colours::inverted_grey: return {inverse(0), inverse(0), inverse(0), 255};
    case Colours::rgb: return {level(0), level(1), level(2), 255};
    case Colours::inks: return {inverse(0), inverse(1), inverse(2), inverse(3)};
    case Colours::lab: return from_lab(100 * samples[0], twos_complement(1), twos_complement(2));
    case Colours::icc_lab:
      return from_lab(100 * samples[0], 255 * samples[1] - 128, 255 * samples[2] - 128);
    case Colours::palette: break;
  }
  const Colour& colour = palette[std::lrint(samples[0] * static_cast<float>(palette.size() - 1))];
  return {colour[0], colour[1], colour[2], 255};
}

}  // namespace infer
