// Where RoiAlign samples a map. The plain evaluation and the kernels' steps share these rules.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace infer {

/// Cuts each of `regions` boxes into `y.bins` x `x.bins` bins, and pools bilinear samples in each
/// bin. Input 1 has the boxes as (left, top, right, bottom), and input 2 has each box's image.
struct RegionPooling {
  struct Extent {
    int64_t input = 1;
    int64_t bins = 1;
  };

  int64_t batch = 1;
  int64_t regions = 1;
  int64_t channels = 1;
  Extent y{};
  Extent x{};
  int64_t samples = 0;  ///< In a bin, along each axis. With 0, there is about one for each pixel.
  float scale = 1;      ///< From a box's coordinates to pixels.
  bool half_pixel = true;
  /// ONNX's maximum is over the four weighted corners of every sample, not over their sums.
  bool takes_maximum = false;

  /// The most taps that a bin can have along an axis, whatever its box.
  [[nodiscard]] int64_t most_taps(const Extent& axis) const {
    // Samples that adapt to the box are over half a pixel apart, and each has two taps.
    return 2 * (samples > 0 ? samples : 2 * axis.input + 8);
  }

  /// Throws bad_input unless every box names an image of the batch.
  void check_images(const int64_t* images) const;
};

/// One box along one axis of the map.
class RegionAxis {
 public:
  static RegionAxis down(const RegionPooling& work, const float* box) {
    return {work, work.y, box[1], box[3]};
  }
  static RegionAxis across(const RegionPooling& work, const float* box) {
    return {work, work.x, box[0], box[2]};
  }

  /// Calls `visit(pixel, weight)` twice for each sample of `bin` that lies on the map. For an
  /// average, the weights are already divided by the number of samples. Returns whether the bin
  /// has samples and all of them lie on the map. Any other sample counts as zero.
  template <typename Visit>
  bool for_each_tap(int64_t bin, const Visit& visit) const {
    const float origin = start_ + static_cast<float>(bin) * bin_size_;
    // A box may be far larger than the map, so the samples before the map are not even visited.
    const float first =
        adapts_ && origin < -2 ? std::floor((-2 - origin) / (bin_size_ / samples_)) : 0;
    const auto last_pixel = static_cast<float>(input_ - 1);
    float taken = 0;
    for (int64_t i = 0; i < most_samples_ && first + static_cast<float>(i) < samples_; ++i) {
      const float at = origin + (first + static_cast<float>(i) + 0.5F) * bin_size_ / samples_;
      if (!(at >= -1 && at <= last_pixel + 1)) continue;
      const float position = std::clamp(at, 0.0F, last_pixel);
      const int64_t low = std::min(static_cast<int64_t>(position), input_ - 1);
      const float fraction = position - static_cast<float>(low);
      visit(low, (1 - fraction) * share_);
      visit(std::min(low + 1, input_ - 1), fraction * share_);
      ++taken;
    }
    return taken > 0 && taken == samples_;
  }

 private:
  RegionAxis(const RegionPooling& work, const RegionPooling::Extent& axis, float from, float to)
      : input_(axis.input), most_samples_(work.most_taps(axis) / 2), adapts_(work.samples == 0) {
    const float shift = work.half_pixel ? 0.5F : 0;
    start_ = from * work.scale - shift;
    const float length = to * work.scale - shift - start_;
    bin_size_ = (work.half_pixel ? length : std::max(length, 1.0F)) / static_cast<float>(axis.bins);
    samples_ = adapts_ ? std::ceil(bin_size_) : static_cast<float>(work.samples);
    share_ = work.takes_maximum ? 1 : 1 / std::max(samples_, 1.0F);
  }

  int64_t input_;
  int64_t most_samples_;
  bool adapts_;
  float start_;
  float bin_size_;
  float samples_;  // A float, since a box can ask for more than an integer holds.
  float share_;
};

}  // namespace infer
