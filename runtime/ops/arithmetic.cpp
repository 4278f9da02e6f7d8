#include <type_traits>

#include "ops/axes.h"
#include "ops/families.h"

namespace infer::ops {
namespace {

template <typename T>
T apply(Operation operation, T a, T b) {
  switch (operation) {
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::multiply: return a * b;
    case Operation::divide: break;
  }
  return a / b;
}

/// Integers wrap around instead of overflowing, and dividing by zero gives zero, as in NumPy.
int64_t apply_wrapping(Operation operation, int64_t a, int64_t b) {
  if (operation == Operation::divide) {
    if (b != 0 && b != -1) return a / b;
    operation = Operation::multiply;  // The same answer, without the trap.
  }
  return static_cast<int64_t>(apply<std::uint64_t>(operation, a, b));
}

template <typename T>
Evaluation evaluation(const Arithmetic& work) {
  return [work](const Operands& data) {
    work.loop.for_each([&](const auto& at) {
      const T a = data.in<T>(0)[at[0]];
      const T b = data.in<T>(1)[at[1]];
      T& result = data.out<T>()[at[2]];
      if constexpr (std::is_same_v<T, float>) {
        result = activate(work.activation, apply(work.operation, a, b));
      } else if constexpr (std::is_integral_v<T>) {
        result = static_cast<T>(apply_wrapping(work.operation, a, b));
      } else {
        result = apply(work.operation, a, b);
      }
    });
  };
}

Binding arithmetic(const Call& call, Operation operation) {
  const DataType element = call.type(0).element;
  require(element == call.type(1).element, "the inputs {} and {} differ in type",
          call.type(0).text(), call.type(1).text());
  const Shape shape = broadcast_shape(call.shape(0), call.shape(1));
  const Arithmetic work{.operation = operation,
                        .loop = {shape,
                                 {broadcast_strides(call.shape(0), shape),
                                  broadcast_strides(call.shape(1), shape), dense_strides(shape)}},
                        .activation = call.node.activation};
  return {{{element, shape}},
          element == DataType::float32 ? Work(work) : Plain{},
          visit_element(element, [&]<typename T>(T) { return evaluation<T>(work); })};
}

}  // namespace

Binding add(const Call& call) { return arithmetic(call, Operation::add); }
Binding sub(const Call& call) { return arithmetic(call, Operation::subtract); }
Binding mul(const Call& call) { return arithmetic(call, Operation::multiply); }
Binding div(const Call& call) { return arithmetic(call, Operation::divide); }

}  // namespace infer::ops
