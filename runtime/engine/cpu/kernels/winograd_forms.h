// Winograd's minimal filtering. Along one axis, F(m, r) gives m outputs of a filter of r taps for
// m + r - 1 multiplications instead of m * r: inputs and weights are carried to that many points,
// multiplied there, and carried back. Two axes nest. Plain data, shared by lowering and kernels.
#pragma once

#include <compare>

#include "base/arithmetic.h"

namespace infer::cpu {

struct WinogradForm {
  int outputs;
  int taps;
  int points;
  /// How much larger the rounding error is than that of a direct sum, as a root mean square for
  /// independent inputs and weights. Over two axes the factors multiply.
  float error;
};

/// The first leaves an axis as it is.
inline constexpr WinogradForm winograd_forms[] = {
    {1, 1, 1, 1.0F}, {2, 3, 4, 1.3F}, {4, 3, 6, 2.2F},   {6, 3, 8, 4.5F},
    {2, 5, 6, 2.3F}, {4, 5, 8, 4.4F}, {4, 7, 10, 10.4F}, {6, 7, 12, 24.2F},
};
inline constexpr int winograd_form_count = sizeof winograd_forms / sizeof(WinogradForm);
inline constexpr int max_axis_points = 12;
inline constexpr int max_tile_points = 64;
inline constexpr float max_winograd_error = 25;  ///< For both axes together.

/// The most output channels that are carried back at once. Whole panels on every instruction set.
inline constexpr int64_t winograd_slice = 64;

/// An index into `winograd_forms` for each axis. Point (i, j) of a tile is number `i * x + j`, with
/// `x` the points of the second form.
struct Tiling {
  int y = 0;
  int x = 0;

  auto operator<=>(const Tiling&) const = default;
};

}  // namespace infer::cpu
