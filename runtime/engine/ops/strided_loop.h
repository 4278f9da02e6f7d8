#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "base/shape.h"

namespace infer {

/// A walk over a shape that keeps an offset into each of `N` arrays. It expresses broadcasting (a
/// stride of 0), transposing, slicing and reducing. Axes merge wherever the strides allow, so
/// the rows, which are the innermost axis, are as long as they can be.
template <std::size_t N>
class StridedLoop {
 public:
  using Offsets = std::array<int64_t, N>;

  struct Dimension {
    int64_t length = 1;
    Offsets strides{};
  };

  StridedLoop(const Shape& shape, const std::array<Shape, N>& strides, const Offsets& start = {})
      : start_(start), count_(element_count(shape)) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1 || count_ == 0) continue;
      Dimension next{.length = shape[axis]};
      bool continues = !dimensions_.empty();
      for (std::size_t i = 0; i < N; ++i) {
        next.strides[i] = strides[i][axis];
        continues = continues && dimensions_.back().strides[i] == next.strides[i] * next.length;
      }
      if (continues) {
        next.length *= dimensions_.back().length;
        dimensions_.pop_back();
      }
      dimensions_.push_back(next);
    }
    if (dimensions_.empty()) dimensions_.emplace_back();
  }

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }
  [[nodiscard]] const Dimension& row() const { return dimensions_.back(); }

  /// The offsets at step `index` of the walk.
  [[nodiscard]] Offsets at(int64_t index) const {
    Offsets offsets = start_;
    for (auto dimension = dimensions_.rbegin(); dimension != dimensions_.rend(); ++dimension) {
      const int64_t position = index % dimension->length;
      for (std::size_t i = 0; i < N; ++i) offsets[i] += position * dimension->strides[i];
      index /= dimension->length;
    }
    return offsets;
  }

  /// Calls `visit(offsets, length)` for each row, or part of a row, in `steps`.
  template <typename Visit>
  void for_each_run(Range steps, const Visit& visit) const {
    for (int64_t index = steps.begin; index < steps.end;) {
      const int64_t length = std::min(row().length - index % row().length, steps.end - index);
      visit(at(index), length);
      index += length;
    }
  }

  /// Calls `visit(offsets)` at every step.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for_each_run({0, count_}, [&](Offsets offsets, int64_t length) {
      for (; length > 0; --length) {
        visit(offsets);
        for (std::size_t i = 0; i < N; ++i) offsets[i] += row().strides[i];
      }
    });
  }

 private:
  std::vector<Dimension> dimensions_;
  Offsets start_;
  int64_t count_;
};

}  // namespace infer
