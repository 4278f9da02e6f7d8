// Eigen's own matrix product.
#include <Eigen/Core>
#include <algorithm>

#include "engine/cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {
namespace {

// Eigen packs each operand on the stack while it is under EIGEN_STACK_ALLOCATION_LIMIT, and on the
// heap otherwise. Blocks of this size keep a run free of allocations.
constexpr int64_t block_side = 96;
constexpr int64_t block_depth = 256;
static_assert(block_side * block_depth * sizeof(float) <= EIGEN_STACK_ALLOCATION_LIMIT);

template <int Order>
using Dense = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Order>;
template <typename Dense>
using Map = Eigen::Map<Dense, Eigen::Unaligned, Eigen::OuterStride<>>;

/// Calls `visit` with `matrix` mapped in its own storage order.
template <typename Visit>
void with_map(Matrix<const float> matrix, int64_t rows, int64_t columns, const Visit& visit) {
  const auto [row, column] = matrix.strides;
  if (column == 1) {
    visit(Map<const Dense<Eigen::RowMajor>>(matrix.data, rows, columns, row));
  } else {
    visit(Map<const Dense<Eigen::ColMajor>>(matrix.data, rows, columns, column));
  }
}

template <typename A, typename B>
void multiply_blocks(float alpha, const A& a, const B& b, Map<Dense<Eigen::RowMajor>> c) {
  for (int64_t j = 0; j < c.cols(); j += block_side) {
    for (int64_t k = 0; k < a.cols(); k += block_depth) {
      for (int64_t i = 0; i < c.rows(); i += block_side) {
        const int64_t rows = std::min(block_side, c.rows() - i);
        const int64_t columns = std::min(block_side, c.cols() - j);
        const int64_t depth = std::min(block_depth, a.cols() - k);
        auto sums = c.block(i, j, rows, columns);
        const auto left = a.block(i, k, rows, depth);
        const auto right = b.block(k, j, depth, columns);
        if (rows == 1 ||
            columns == 1) {  // Eigen's vector path would copy `alpha * left` to the heap.
          sums += alpha * left.lazyProduct(right);
        } else {
          sums.noalias() += alpha * left * right;
        }
      }
    }
  }
}

}  // namespace

void multiply_add(int64_t rows, int64_t columns, int64_t depth, float alpha, Matrix<const float> a,
                  Matrix<const float> b, Matrix<float> c) {
  with_map(a, rows, depth, [&](const auto& left) {
    with_map(b, depth, columns, [&](const auto& right) {
      multiply_blocks(alpha, left, right, {c.data, rows, columns, c.strides.row});
    });
  });
}

}  // namespace infer::cpu::INFER_ISA
