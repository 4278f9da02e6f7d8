#include <utility>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"
#include "engine/ops/reals.h"

namespace infer::ops {
namespace {

/// Completes `work` with the node's bias and activation.
Binding product(const Call& call, MatrixProduct work, const Shape& output) {
  if (call.has(bias_input)) {
    const Shape strides =
        broadcast_strides(call.float_shape(bias_input), {work.rows, work.columns});
    work.bias = {strides[0], strides[1]};
  }
  work.activation = call.node.activation;
  work.dynamic_rows = call.node.dynamic_run / std::max<int64_t>(work.depth, 1);
  const TensorType type = call.real_output(output);
  const auto evaluate = [work, a = Reals(call.type(0)), b = Reals(call.type(1)),
                         c = Reals(type)](const Operands& data) {
    work.batch.for_each([&](const auto& at) {
      for (int64_t cell = 0; cell < work.rows * work.columns; ++cell) {
        const int64_t i = cell / work.columns;
        const int64_t j = cell % work.columns;
        double sum = 0;
        for (int64_t k = 0; k < work.depth; ++k) {
          sum += double{a.load(data.inputs[0], at[0] + i * work.a.row + k * work.a.column)} *
                 b.load(data.inputs[1], at[1] + k * work.b.row + j * work.b.column);
        }
        sum *= work.alpha;
        if (const float* bias = data.in(bias_input)) {
          sum += double{work.beta} * bias[i * work.bias.row + j * work.bias.column];
        }
        c.store(data.outputs[0], at[2] + cell, activate(work.activation, static_cast<float>(sum)));
      }
    });
  };
  return {{type}, work, evaluate};
}

void require_same_depth(const Call& call, int64_t a_depth, int64_t b_depth) {
  require(a_depth == b_depth, "matrices {} and {} cannot be multiplied", shape_text(call.shape(0)),
          shape_text(call.shape(1)));
}

Shape scaled(Shape strides, int64_t factor) {
  for (int64_t& stride : strides) stride *= factor;
  return strides;
}

}  // namespace

Binding gemm(const Call& call) {
  const Shape& a = call.real_shape(0);
  const Shape& b = call.real_shape(1);
  require(a.size() == 2 && b.size() == 2, "both inputs must be matrices");
  const bool flip_a = call.node.flag("transA");
  const bool flip_b = call.node.flag("transB");
  const MatrixProduct work{.batch = {Shape{}, {}},
                           .rows = a[flip_a ? 1 : 0],
                           .columns = b[flip_b ? 0 : 1],
                           .depth = a[flip_a ? 0 : 1],
                           .a = flip_a ? MatrixStrides{1, a[1]} : MatrixStrides{a[1], 1},
                           .b = flip_b ? MatrixStrides{1, b[1]} : MatrixStrides{b[1], 1},
                           .alpha = call.node.attribute("alpha", 1.0F),
                           .beta = call.node.attribute("beta", 1.0F)};
  require_same_depth(call, work.depth, b[flip_b ? 1 : 0]);
  return product(call, work, {work.rows, work.columns});
}

// As in NumPy, a vector stands for a matrix of one row (a) or one column (b).
Binding mat_mul(const Call& call) {
  Shape a = call.real_shape(0);
  Shape b = call.real_shape(1);
  require(!a.empty() && !b.empty(), "scalars cannot be multiplied as matrices");
  if (a.size() == 1) a.insert(a.begin(), 1);
  if (b.size() == 1) b.push_back(1);
  int64_t rows = a[a.size() - 2];
  const int64_t depth = a.back();
  const int64_t columns = b.back();
  require_same_depth(call, depth, b[b.size() - 2]);
  a.resize(a.size() - 2);
  b.resize(b.size() - 2);

  Shape batch = broadcast_shape(a, b);
  Shape output = batch;
  if (call.rank(0) > 1) output.push_back(rows);
  if (call.rank(1) > 1) output.push_back(columns);
  element_count(output);  // Throws before a stride below could overflow.
  if (b.empty()) {        // One b for the whole batch: a is a single tall matrix.
    rows *= element_count(std::exchange(a, {}));
    batch.clear();
  }
  return product(call,
                 {.batch = {batch,
                            {scaled(broadcast_strides(a, batch), rows * depth),
                             scaled(broadcast_strides(b, batch), depth * columns),
                             scaled(dense_strides(batch), rows * columns)}},
                  .rows = rows,
                  .columns = columns,
                  .depth = depth,
                  .a = {depth, 1},
                  .b = {columns, 1}},
                 output);
}

}  // namespace infer::ops
