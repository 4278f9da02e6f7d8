// A seam is a straight line along which two unrelated pictures meet. The edges within a photo are
// blurred by the lens, and seldom keep to one row or column for long. A seam is sharp and exact.
#pragma once

#include <vector>

#include "pictures/media/picture_view.h"

namespace infer {

/// A stretch of one axis, in pixels. Its ends lie on whole or half pixels.
struct Span {
  float begin = 0;
  float end = 0;

  [[nodiscard]] float length() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

/// The lines of one direction that may be seams for some of their length.
///
/// Every few pixels along a line, a sample votes from 0 to 1 on whether the colour jumps there and
/// nowhere beside it. Texture and plain areas give about 0.3, and a clear seam gives over 0.7.
class Seams {
 public:
  enum class Direction { vertical, horizontal };

  struct Line {
    float place;               ///< Its x if it is vertical, or else its y.
    std::vector<float> votes;  ///< The sum of the first 0, 1, 2, ... samples.
  };

  struct Support {
    float votes = 0;
    float samples = 0;

    /// The votes beyond a mean of `level`. Negative if the mean is lower.
    [[nodiscard]] float above(float level) const { return votes - level * samples; }
    Support operator+(Support other) const {
      return {votes + other.votes, samples + other.samples};
    }
  };

  Seams(const PictureView& picture, Direction direction);

  /// In the order of their places. Their number is bounded, and the weakest are left out.
  [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }

  [[nodiscard]] Support support(const Line& line, Span along) const {
    const int64_t first = sample_at(along.begin);
    const int64_t end = sample_at(along.end);
    return {line.votes[end] - line.votes[first], static_cast<float>(end - first)};
  }

  /// Whether the mean vote reaches `level` in each of so many equal pieces of `along`.
  [[nodiscard]] bool is_unbroken(const Line& line, Span along, int pieces, float level) const;

  /// The share of an area's samples whose colour is over `noise` levels from the pixel before.
  [[nodiscard]] float share_of_detail(Span across, Span along, std::uint8_t noise) const;

 private:
  [[nodiscard]] int64_t sample_at(float place) const {
    return static_cast<int64_t>(place * samples_a_pixel_);
  }
  [[nodiscard]] std::uint8_t* steps_of(int64_t sample) { return &steps_[sample * pitch_]; }
  [[nodiscard]] const std::uint8_t* steps_of(int64_t sample) const {
    return &steps_[sample * pitch_];
  }

  void measure_steps(const PictureView& picture, Direction direction);
  void flatten_blocks();
  [[nodiscard]] std::vector<float> strengths() const;
  void choose_lines(std::size_t most);

  int64_t places_;   // The pixels across the lines.
  int64_t spacing_;  // The pixels from one sample to the next, along a line.
  int64_t samples_;
  float samples_a_pixel_;
  int64_t pitch_;
  /// For each sample and place, the largest change of a channel from the pixel before that place.
  std::vector<std::uint8_t> steps_;
  std::vector<Line> lines_;
};

}  // namespace infer
