// Any matrix product, by Eigen's.
#include "engine/cpu/general.h"

namespace infer::cpu {
namespace {

template <typename T>
Matrix<T> submatrix(T* data, MatrixStrides strides, int64_t row, int64_t column) {
  return {data + row * strides.row + column * strides.column, strides};
}

void multiply_block(const GeneralKernels& kernels, const MatrixProduct& work, const Frame& frame,
                    int64_t matrix, Range rows, Range columns) {
  const auto [a, b, c] = work.batch.at(matrix);
  const int64_t height = rows.end - rows.begin;
  const int64_t width = columns.end - columns.begin;
  const Matrix<float> output =
      submatrix(frame.out() + c, {work.columns, 1}, rows.begin, columns.begin);
  for (int64_t i = 0; i < height; ++i) {
    float* row = output.data + i * work.columns;
    std::fill_n(row, width, 0.0F);
    if (const float* bias = frame.in(bias_input)) {
      kernels.combine(
          Operation::multiply, 1, width, {&work.beta, {}},
          {submatrix(bias, work.bias, rows.begin + i, columns.begin).data, {0, work.bias.column}},
          row);
    }
  }
  kernels.multiply_add(height, width, work.depth, work.alpha,
                       submatrix(frame.in(0) + a, work.a, rows.begin, 0),
                       submatrix(frame.in(1) + b, work.b, 0, columns.begin), output);
  for (int64_t i = 0; i < height; ++i) {
    float* row = output.data + i * work.columns;
    kernels.activate(work.activation, width, row, row);
  }
}

}  // namespace

Step general_step(const MatrixProduct& work, const Lowering& lowering) {
  constexpr int64_t side = 96;
  const int64_t down = divide_up(work.rows, side);
  const int64_t across = divide_up(work.columns, side);
  return {"eigen", [=, &kernels = lowering.kernels.general](const Frame& frame) {
            frame.team.for_each(work.batch.count() * down * across, [&](int64_t index, int) {
              multiply_block(kernels, work, frame, index / across / down,
                             share(work.rows, down, index / across % down),
                             share(work.columns, across, index % across));
            });
          }};
}

}  // namespace infer::cpu
