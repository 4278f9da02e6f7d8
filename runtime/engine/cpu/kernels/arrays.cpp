// Element-wise work as Eigen array expressions.
#include <Eigen/Core>
#include <utility>

#include "engine/cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {
namespace {

using Array = Eigen::ArrayXf;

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

}  // namespace

void copy(int64_t rows, int64_t columns, Matrix<const float> from, Matrix<float> to) {
  if (from.strides.column == 1 && to.strides.column == 1) {
    for (int64_t i = 0; i < rows; ++i, from.data += from.strides.row, to.data += to.strides.row) {
      for_each_vector(columns, [&](auto at) { at.store(to.data, at.load(from.data)); });
    }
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

void accumulate(int64_t count, const float* a, Strided<const float> b, float* sums) {
  with_array(b, count, [&](const auto& factors) {
    Array::Map(sums, count) += Array::Map(a, count) * factors;
  });
}

void widen(int64_t count, const std::uint8_t* bytes, float* output) {
  Array::Map(output, count) = Eigen::ArrayX<std::uint8_t>::Map(bytes, count).cast<float>();
}

}  // namespace infer::cpu::INFER_ISA
