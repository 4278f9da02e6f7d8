// Element-wise work as Eigen array expressions.
#include <Eigen/Core>
#include <utility>

#include "cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {
namespace {

using Array = Eigen::ArrayXf;
using Grid = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <typename Float>
auto strided(Float* data, int64_t count, int64_t stride) {
  return Array::Map(data, count, Eigen::InnerStride<>(stride));
}

/// Calls `visit` with the most vectorisable expression for `values`.
template <typename Visit>
void with_array(Strided<const float> values, int64_t count, const Visit& visit) {
  if (values.stride == 1) {
    visit(Array::Map(values.data, count));
  } else if (values.stride == 0) {
    visit(Array::Constant(count, *values.data));
  } else {
    visit(strided(values.data, count, values.stride));
  }
}

template <typename Input, typename Output>
void normalize(const Input& input, Output output, bool logarithm) {
  output = input - input.maxCoeff();
  if (logarithm) {
    output -= std::log(output.exp().sum());
  } else {
    output = output.exp();
    output /= output.sum();
  }
}

}  // namespace

void copy(int64_t rows, int64_t columns, Matrix<const float> from, Matrix<float> to) {
  if (from.strides.column == 1 && to.strides.column == 1) {
    Grid::Map(to.data, rows, columns, Eigen::OuterStride<>(to.strides.row)) =
        Grid::Map(from.data, rows, columns, Eigen::OuterStride<>(from.strides.row));
    return;
  }
  if (from.strides.row == 1 && to.strides.column == 1) {
    return transpose(columns, rows, {from.data, from.strides.column}, {to.data, to.strides.row});
  }
  if (columns < rows) {  // The longer side makes the better inner loop.
    std::swap(rows, columns);
    std::swap(from.strides.row, from.strides.column);
    std::swap(to.strides.row, to.strides.column);
  }
  for (int64_t i = 0; i < rows; ++i) {
    strided(to.data + i * to.strides.row, columns, to.strides.column) =
        strided(from.data + i * from.strides.row, columns, from.strides.column);
  }
}

void combine(Operation operation, int64_t count, Strided<const float> a, Strided<const float> b,
             float* output) {
  auto result = Array::Map(output, count);
  with_array(a, count, [&](const auto& left) {
    with_array(b, count, [&](const auto& right) {
      switch (operation) {
        case Operation::add: result = left + right; break;
        case Operation::subtract: result = left - right; break;
        case Operation::multiply: result = left * right; break;
        case Operation::divide: result = left / right; break;
      }
    });
  });
}

void accumulate(int64_t count, const float* a, Strided<const float> b, float* sums) {
  with_array(b, count, [&](const auto& factors) {
    Array::Map(sums, count) += Array::Map(a, count) * factors;
  });
}

void maximize(int64_t count, const float* values, float* largest) {
  const auto candidates = Array::Map(values, count);
  auto result = Array::Map(largest, count);
  result = (candidates > result || candidates.isNaN()).select(candidates, result);
}

float sum(int64_t count, const float* values) { return Array::Map(values, count).sum(); }

void softmax(int64_t count, const float* input, float* output, int64_t stride, bool logarithm) {
  if (stride == 1) {
    normalize(Array::Map(input, count), Array::Map(output, count), logarithm);
  } else {
    normalize(strided(input, count, stride), strided(output, count, stride), logarithm);
  }
}

}  // namespace infer::cpu::INFER_ISA
