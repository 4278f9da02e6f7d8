#include "pictures/vision/views/seams.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace infer {
namespace {

/// The vote for a change of `jump` levels, where the changes on its two sides add up to `beside`.
float vote_for(float jump, float beside) {
  constexpr float noise = 4;
  return (jump + noise / 4) / (jump + beside + noise);
}

/// For a seam between two pixels. `step` points at the change from the first to the second.
float vote_between(const std::uint8_t* step) {
  return vote_for(step[0], static_cast<float>(step[-1] + step[1]));
}

/// For a seam through a pixel, as resizing leaves it: the changes into it and out of it are alike.
float vote_through(const std::uint8_t* step) {
  const auto jump = std::min(static_cast<std::int16_t>(step[0] + step[1]),
                             static_cast<std::int16_t>(3 * std::min(step[0], step[1])));
  return vote_for(0.7F * static_cast<float>(jump), static_cast<float>(step[-1] + step[2]));
}

/// The lower one, if two are in the middle.
std::int32_t median_of(std::vector<std::int32_t> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Finds the largest change of a channel between the pixels of two rows.
class RowSteps {
 public:
  explicit RowSteps(int64_t width) : changes_(width * Picture::channels) {}

  /// Writes the steps of `count` pixels that are `spacing` apart, at every `pitch`th byte of `to`.
  void write(const std::uint8_t* one, const std::uint8_t* other, int64_t count, int64_t spacing,
             std::uint8_t* to, int64_t pitch) {
    // Whole rows of bytes go through vectors faster than a few pixels can be picked out of them.
    std::uint8_t* __restrict changes = changes_.data();
    const int64_t bytes = ((count - 1) * spacing + 1) * Picture::channels;
    for (int64_t i = 0; i < bytes; ++i) {
      const std::uint8_t high = std::max(one[i], other[i]);
      const std::uint8_t low = std::min(one[i], other[i]);
      changes[i] = high - low;
    }
    for (int64_t i = 0; i < count; ++i) {
      const std::uint8_t* rgb = changes + i * spacing * Picture::channels;
      to[i * pitch] = std::max({rgb[0], rgb[1], rgb[2]});
    }
  }

 private:
  std::vector<std::uint8_t> changes_;
};

}  // namespace

Seams::Seams(const PictureView& picture, Direction direction) {
  constexpr int64_t least_samples = 112;  // Along the shorter side. Closer ones add little.
  constexpr int64_t lines_for_a_square = 32;
  const bool is_vertical = direction == Direction::vertical;
  const int64_t length = is_vertical ? picture.height() : picture.width();
  places_ = is_vertical ? picture.width() : picture.height();
  spacing_ = std::max<int64_t>(std::min(length, places_) / least_samples, 1);
  samples_ = divide_up(length, spacing_);
  samples_a_pixel_ = static_cast<float>(samples_) / static_cast<float>(length);
  pitch_ = places_ + 1;
  steps_.resize(samples_ * pitch_);
  measure_steps(picture, direction);
  flatten_blocks();
  choose_lines(lines_for_a_square * std::clamp<int64_t>(divide_up(places_, length) + 1, 2, 8));
}

void Seams::measure_steps(const PictureView& picture, Direction direction) {
  RowSteps rows(picture.width());
  std::array<PictureView::Scratch, 2> scratch;
  if (direction == Direction::vertical) {
    for (int64_t sample = 0; sample < samples_; ++sample) {
      const std::uint8_t* row = picture.row(sample * spacing_, scratch[0]);
      rows.write(row, row + Picture::channels, places_ - 1, 1, steps_of(sample) + 1, 1);
    }
  } else {
    const std::uint8_t* above = picture.row(0, scratch[0]);
    for (int64_t y = 1; y < places_; ++y) {
      const std::uint8_t* row = picture.row(y, scratch.at(y % 2));
      rows.write(above, row, samples_, spacing_, steps_of(0) + y, pitch_);
      above = row;
    }
  }
}

/// The borders of JPEG's blocks are straight and sharp too. They recur at every eighth place, or
/// more often in a reduced picture, so their height is how far a typical one stands out.
void Seams::flatten_blocks() {
  constexpr int64_t period = 8;
  constexpr int64_t faint_step = 4;  // Even a good JPEG has such steps here and there.
  constexpr int64_t tallest_over_mean = 4;
  std::vector<std::int32_t> sums(places_);
  for (int64_t sample = 0; sample < samples_; ++sample) {
    const std::uint8_t* steps = steps_of(sample);
    for (int64_t place = 0, end = places_; place < end; ++place) sums[place] += steps[place];
  }
  std::vector<std::int32_t> typical;
  for (int64_t phase = 0; phase < period; ++phase) {
    std::vector<std::int32_t> alike;
    for (int64_t place = phase; place < places_; place += period) alike.push_back(sums[place]);
    typical.push_back(median_of(std::move(alike)));
  }
  const int64_t usual = median_of(typical);
  std::vector<std::uint8_t> heights(places_);
  for (int64_t place = 0; place < places_; ++place) {
    const int64_t excess = tallest_over_mean * (typical[place % period] - usual) / samples_;
    heights[place] = static_cast<std::uint8_t>(
        std::clamp<int64_t>(excess, place % period == 0 ? faint_step : 0, 255));
  }
  // A step is lowered no further than those beside it, or they would stand out in their turn.
  std::vector<std::uint8_t> before(pitch_);
  for (int64_t sample = 0; sample < samples_; ++sample) {
    std::uint8_t* __restrict steps = steps_of(sample);
    std::copy_n(steps, pitch_, before.data());
    for (int64_t place = 1, end = places_; place < end; ++place) {
      const std::uint8_t step = before[place];
      const std::uint8_t beside = std::min(before[place - 1], before[place + 1]);
      const std::uint8_t lowered = std::max(step, heights[place]) - heights[place];
      steps[place] = std::max(lowered, std::min(step, beside));
    }
  }
}

/// For each half pixel, the most votes that any stretch of its line has beyond those of texture.
std::vector<float> Seams::strengths() const {
  constexpr float texture = 0.48F;
  std::vector<float> all(2 * places_);
  const auto measure = [&](const auto& vote, int64_t half) {
    std::vector<float> running(places_);
    std::vector<float> best(places_);
    for (int64_t sample = 0; sample < samples_; ++sample) {
      const std::uint8_t* steps = steps_of(sample);
      for (int64_t place = 1, end = places_ - 1; place < end; ++place) {
        const float sum = running[place] + vote(steps + place) - texture;
        running[place] = sum > 0 ? sum : 0;
        best[place] = sum > best[place] ? sum : best[place];
      }
    }
    for (int64_t place = 2; place < places_ - 1; ++place) all[2 * place + half] = best[place];
  };
  measure([](const std::uint8_t* step) { return vote_between(step); }, 0);
  measure([](const std::uint8_t* step) { return vote_through(step); }, 1);
  return all;
}

void Seams::choose_lines(std::size_t most) {
  constexpr float least_strength = 2.5F;
  const std::vector<float> strength = strengths();
  std::vector<int64_t> peaks;
  for (int64_t i = 1; i + 1 < std::ssize(strength); ++i) {
    if (strength[i] > std::max(strength[i - 1], least_strength) && strength[i] >= strength[i + 1])
      peaks.push_back(i);
  }
  std::ranges::sort(peaks, {}, [&](int64_t i) { return std::pair(-strength[i], i); });
  peaks.resize(std::min(peaks.size(), most));
  std::ranges::sort(peaks);
  for (const int64_t halves : peaks) {
    Line line{static_cast<float>(halves) / 2, std::vector<float>(samples_ + 1)};
    for (int64_t sample = 0; sample < samples_; ++sample) {
      const std::uint8_t* step = steps_of(sample) + halves / 2;
      line.votes[sample + 1] =
          line.votes[sample] + (halves % 2 == 0 ? vote_between(step) : vote_through(step));
    }
    lines_.push_back(std::move(line));
  }
}

bool Seams::is_unbroken(const Line& line, Span along, int pieces, float level) const {
  const float length = along.length() / static_cast<float>(pieces);
  for (int i = 0; i < pieces; ++i) {
    const float begin = along.begin + static_cast<float>(i) * length;
    if (support(line, {begin, std::min(begin + length, along.end)}).above(level) < 0) return false;
  }
  return true;
}

float Seams::share_of_detail(Span across, Span along, std::uint8_t noise) const {
  const auto first = static_cast<int64_t>(across.begin) + 1;
  const auto end = static_cast<int64_t>(across.end);
  int64_t detailed = 0;
  int64_t all = 0;
  for (int64_t sample = sample_at(along.begin); sample < sample_at(along.end); ++sample) {
    const std::uint8_t* steps = steps_of(sample);
    int count = 0;
    for (int64_t place = first; place < end; ++place) count += steps[place] > noise ? 1 : 0;
    detailed += count;
    all += end - first;
  }
  return all > 0 ? static_cast<float>(detailed) / static_cast<float>(all) : 0;
}

}  // namespace infer
