// Operators on inputs that broadcast together.
#include <cmath>
#include <functional>

#include "engine/ops/axes.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

double quotient(double a, double b) { return a / b; }

/// Dividing by 0 gives 0, as in NumPy. For a divisor of 0 or -1, multiplying gives the same answer
/// and cannot trap.
int64_t quotient(int64_t a, int64_t b) { return b == 0 || b == -1 ? times(a, b) : a / b; }

double truncated_remainder(double a, double b) { return std::fmod(a, b); }
int64_t truncated_remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

double raised(double base, double exponent) { return std::pow(base, exponent); }

int64_t raised(int64_t base, int64_t exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 == 1) result = times(result, base);
  }
  return result;
}

template <typename T>
T apply(Operation operation, T a, T b) {
  switch (operation) {
    case Operation::add: return plus(a, b);
    case Operation::subtract: return plus(a, negated(b));
    case Operation::multiply: return times(a, b);
    case Operation::divide: return quotient(a, b);
    case Operation::maximum: return larger(a, b);
    case Operation::minimum: return smaller(a, b);
    case Operation::power: return raised(a, b);
    case Operation::prelu: break;
  }
  return a < 0 ? times(a, b) : a;
}

Shape result_shape(const Call& call) { return broadcast_shape(call.shape(0), call.shape(1)); }

StridedLoop<3> pairs(const Call& call) {
  const Shape shape = result_shape(call);
  return {shape,
          {broadcast_strides(call.shape(0), shape), broadcast_strides(call.shape(1), shape),
           dense_strides(shape)}};
}

/// Binds `function(a, b)` over two broadcast inputs, which may differ in type. The output has type
/// `result`.
template <typename Function>
Binding combine_plainly(const Call& call, DataType result, Function function) {
  const DataType a = call.type(0).element;
  const DataType b = call.type(1).element;
  const auto evaluation = [&]<typename T>(Elements<T> /*widest*/) -> Evaluation {
    return [function, loop = pairs(call), left = Elements<T>::of(a), right = Elements<T>::of(b),
            output = Elements<T>::of(result)](const Operands& data) {
      loop.for_each([&](const auto& at) {
        output.store(data.outputs[0], at[2],
                     function(left.load(data.inputs[0], at[0]), right.load(data.inputs[1], at[1])));
      });
    };
  };
  return {{{result, result_shape(call)}}, Plain{}, visit_wide(is_floating(a) ? a : b, evaluation)};
}

Binding arithmetic(const Call& call, Operation operation) {
  const DataType element =
      operation == Operation::power ? call.type().element : call.common_element(0, 1);
  if (element != DataType::float32 || call.type(1).element != element) {
    return combine_plainly(call, element, [=](auto a, auto b) { return apply(operation, a, b); });
  }
  const Arithmetic work{operation, pairs(call), call.node.activation};
  return {{{element, result_shape(call)}}, work, [work](const Operands& data) {
            work.loop.for_each([&](const auto& at) {
              const auto exact =
                  apply<double>(work.operation, data.in(0)[at[0]], data.in(1)[at[1]]);
              data.out()[at[2]] = activate(work.activation, static_cast<float>(exact));
            });
          }};
}

template <typename Predicate>
Binding test(const Call& call, Predicate predicate) {
  call.common_element(0, 1);
  return combine_plainly(call, DataType::boolean, predicate);
}

}  // namespace

Binding add(const Call& call) { return arithmetic(call, Operation::add); }
Binding sub(const Call& call) { return arithmetic(call, Operation::subtract); }
Binding mul(const Call& call) { return arithmetic(call, Operation::multiply); }
Binding div(const Call& call) { return arithmetic(call, Operation::divide); }
Binding max(const Call& call) { return arithmetic(call, Operation::maximum); }
Binding min(const Call& call) { return arithmetic(call, Operation::minimum); }
Binding pow(const Call& call) { return arithmetic(call, Operation::power); }
Binding prelu(const Call& call) { return arithmetic(call, Operation::prelu); }

// Without "fmod" the result has the divisor's sign, as in Python.
Binding mod(const Call& call) {
  return combine_plainly(call, call.common_element(0, 1),
                         [truncate = call.node.flag("fmod")](auto a, auto b) {
                           const auto rest = truncated_remainder(a, b);
                           return !truncate && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
                         });
}

Binding equal(const Call& call) { return test(call, std::equal_to{}); }
Binding not_equal(const Call& call) { return test(call, std::not_equal_to{}); }
Binding less(const Call& call) { return test(call, std::less{}); }
Binding less_or_equal(const Call& call) { return test(call, std::less_equal{}); }
Binding greater(const Call& call) { return test(call, std::greater{}); }
Binding greater_or_equal(const Call& call) { return test(call, std::greater_equal{}); }

Binding logical_and(const Call& call) {
  return test(call, [](auto a, auto b) { return a != 0 && b != 0; });
}

Binding logical_or(const Call& call) {
  return test(call, [](auto a, auto b) { return a != 0 || b != 0; });
}

Binding where(const Call& call) {
  require(call.type().element == DataType::boolean, "the condition must be bool");
  const TensorType type{call.common_element(1, 2),
                        broadcast_shape(result_shape(call), call.shape(2))};
  const auto strides = [&](std::size_t i) { return broadcast_strides(call.shape(i), type.shape); };
  const StridedLoop<4> loop(type.shape,
                            {strides(0), strides(1), strides(2), dense_strides(type.shape)});
  return {{type}, Plain{}, visit_wide(type.element, [&](auto elements) -> Evaluation {
            return [=](const Operands& data) {
              loop.for_each([&](const auto& at) {
                const std::size_t side = data.in<bool>()[at[0]] ? 1 : 2;
                elements.store(data.outputs[0], at[3], elements.load(data.inputs[side], at[side]));
              });
            };
          })};
}

}  // namespace infer::ops
