// Winograd's three matrices, derived at compile time from the points of a Toom-Cook interpolation.
//
// The points are 0, then pairs +a and -a, then infinity. A polynomial's values at a pair are its
// even part plus and minus its odd part, which saves the transforms half their work.
#pragma once

#include "engine/cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {

/// A row for each point.
struct PointMatrix {
  int points = 0;
  int columns = 0;
  double at[max_axis_points][max_axis_points] = {};
};

/// Finite point `index` of `points`. Each set has the least error among multiples of an eighth,
/// which keep the matrices for inputs and outputs exact in float32, or nearly so.
constexpr double point(int points, int index) {
  constexpr double pairs[][max_axis_points / 2 - 1] = {
      {1}, {0.625, 1.5}, {0.5, 1, 2}, {0.375, 0.75, 1.25, 2.5}, {0.375, 0.625, 1, 1.5, 3}};
  if (index == 0) return 0;
  return pairs[points / 2 - 2][(index - 1) / 2] * (index % 2 == 1 ? 1 : -1);
}

/// Evaluates a polynomial of `terms` coefficients at each point. At infinity that gives the last.
constexpr PointMatrix evaluation(int points, int terms) {
  PointMatrix matrix{points, terms};
  for (int i = 0; i + 1 < points; ++i) {
    matrix.at[i][0] = 1;
    for (int k = 1; k < terms; ++k) matrix.at[i][k] = matrix.at[i][k - 1] * point(points, i);
  }
  matrix.at[points - 1][terms - 1] = 1;
  return matrix;
}

/// Row `i` holds the coefficients of the monic polynomial whose roots are the other finite points.
constexpr PointMatrix input_matrix(WinogradForm form) {
  PointMatrix matrix{form.points, form.points};
  for (int i = 0; i < form.points; ++i) {
    double* row = matrix.at[i];
    row[0] = 1;
    for (int root = 0; root + 1 < form.points; ++root) {
      if (root == i) continue;
      for (int k = form.points - 1; k >= 0; --k) {
        row[k] = (k > 0 ? row[k - 1] : 0) - point(form.points, root) * row[k];
      }
    }
  }
  return matrix;
}

/// The weights take the denominators of Lagrange's interpolation, as they are transformed once.
constexpr PointMatrix weight_matrix(WinogradForm form) {
  PointMatrix matrix = evaluation(form.points, form.taps);
  for (int i = 0; i + 1 < form.points; ++i) {
    for (int other = 0; other + 1 < form.points; ++other) {
      for (int k = 0; k < form.taps && other != i; ++k) {
        matrix.at[i][k] /= point(form.points, i) - point(form.points, other);
      }
    }
  }
  return matrix;
}

/// Its transpose carries the products back to the outputs.
constexpr PointMatrix output_matrix(WinogradForm form) {
  return evaluation(form.points, form.outputs);
}

}  // namespace infer::cpu::INFER_ISA
