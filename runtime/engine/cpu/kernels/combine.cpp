// Arithmetic between arrays, and reductions by the same operations.
#include "engine/cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// Calls `apply` with the operation as a function of two vectors.
template <typename Apply>
void with_function(Operation operation, const Apply& apply) {
  switch (operation) {
    case Operation::add: return apply([](Vector a, Vector b) { return add(a, b); });
    case Operation::subtract: return apply([](Vector a, Vector b) { return subtract(a, b); });
    case Operation::multiply: return apply([](Vector a, Vector b) { return multiply(a, b); });
    case Operation::divide: return apply([](Vector a, Vector b) { return divide(a, b); });
    case Operation::maximum: return apply([](Vector a, Vector b) { return larger(a, b); });
    case Operation::minimum: return apply([](Vector a, Vector b) { return smaller(a, b); });
    case Operation::power: return apply([](Vector a, Vector b) { return power(a, b); });
    case Operation::prelu:
      return apply([](Vector a, Vector b) { return by_sign(a, multiply(a, b), a); });
  }
}

/// A row of an operand: adjacent floats, or one float over and over.
template <bool Repeats>
class OperandRow {
 public:
  OperandRow(Matrix<const float> matrix, int64_t row)
      : data_(matrix.data + row * matrix.strides.row), repeated_(broadcast(*data_)) {}

  [[nodiscard]] Vector at(int64_t column) const {
    return Repeats ? repeated_ : load(data_ + column);
  }
  [[nodiscard]] Vector part(int64_t column, int64_t count) const {
    return Repeats ? repeated_ : load_part(data_ + column, count);
  }

 private:
  const float* data_;
  Vector repeated_;
};

template <bool RepeatsA, bool RepeatsB, typename Function>
void combine_rows(int64_t rows, int64_t columns, Matrix<const float> a, Matrix<const float> b,
                  float* output, const Function& function) {
  for (int64_t row = 0; row < rows; ++row, output += columns) {
    const OperandRow<RepeatsA> left(a, row);
    const OperandRow<RepeatsB> right(b, row);
    int64_t i = 0;
    for (; i + lanes <= columns; i += lanes) store(output + i, function(left.at(i), right.at(i)));
    if (const int64_t rest = columns - i; rest > 0) {
      store_part(output + i, function(left.part(i, rest), right.part(i, rest)), rest);
    }
  }
}

/// `step(partial, values)` takes in a vector, and `join` merges two partial results.
template <typename Step, typename Join>
float fold(int64_t count, const float* values, float neutral, const Step& step, const Join& join) {
  constexpr int chains = 4;
  Vector partials[chains];
  unrolled<chains>([&](int c) { partials[c] = broadcast(neutral); });
  int64_t i = 0;
  for (; i + chains * lanes <= count; i += chains * lanes) {
    unrolled<chains>([&](int c) { partials[c] = step(partials[c], load(values + i + c * lanes)); });
  }
  for (; i + lanes <= count; i += lanes) partials[0] = step(partials[0], load(values + i));
  float each[lanes];
  store(each, join(join(partials[0], partials[1]), join(partials[2], partials[3])));
  float result = neutral;
  for (const float partial : each) result = join(result, partial);
  for (; i < count; ++i) result = step(result, values[i]);
  return result;
}

}  // namespace

void combine(Operation operation, int64_t rows, int64_t columns, Matrix<const float> a,
             Matrix<const float> b, float* output) {
  if (columns == 0) return;
  if (operation == Operation::power && b.strides.row == 0 && b.strides.column == 0 &&
      *b.data == 2) {
    operation = Operation::multiply;
    b = a;
  }
  with_function(operation, [=](auto function) {
    const bool repeats_a = a.strides.column == 0;
    const bool repeats_b = b.strides.column == 0;
    if (repeats_a && repeats_b)
      return combine_rows<true, true>(rows, columns, a, b, output, function);
    if (repeats_a) return combine_rows<true, false>(rows, columns, a, b, output, function);
    if (repeats_b) return combine_rows<false, true>(rows, columns, a, b, output, function);
    combine_rows<false, false>(rows, columns, a, b, output, function);
  });
}

float reduce(Fold kind, int64_t count, const float* values) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto sum = [](auto a, auto b) { return add(a, b); };
  const auto most = [](auto a, auto b) { return larger(a, b); };
  const auto least = [](auto a, auto b) { return smaller(a, b); };
  switch (kind) {
    case Fold::sum: return fold(count, values, 0, sum, sum);
    case Fold::maximum: return fold(count, values, -infinity, most, most);
    case Fold::minimum: return fold(count, values, infinity, least, least);
    case Fold::sum_of_squares: break;
  }
  return fold(
      count, values, 0, [](auto partial, auto x) { return fused(x, x, partial); }, sum);
}

}  // namespace infer::cpu::INFER_ISA
