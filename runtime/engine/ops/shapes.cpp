// Operators that only read or change a shape.
#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/ops/axes.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

Binding view(const Call& call, const Shape& shape) {
  require(element_count(shape) == call.type().count(), "{} cannot be reshaped to {}",
          shape_text(call.shape()), shape_text(shape));
  return {
      {{call.type().element, shape}}, View{}, [size = call.type().bytes()](const Operands& data) {
        std::copy_n(data.in<std::byte>(), size, data.out<std::byte>());
      }};
}

}  // namespace

Binding identity(const Call& call) { return view(call, call.shape()); }

Binding reshape(const Call& call) {
  const Shape wanted = call.integers(1);
  Shape shape = wanted;
  std::optional<std::size_t> inferred;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !call.node.flag("allowzero")) {
      require(axis < call.shape().size(), "the input has no axis {} to copy", axis);
      shape[axis] = call.shape()[axis];
    } else if (shape[axis] == -1) {
      require(!inferred, "the new shape has more than one -1");
      inferred = axis;
      shape[axis] = 1;
    }
  }
  if (inferred) {
    const int64_t rest = element_count(shape);
    require(rest > 0 && call.type().count() % rest == 0, "{} cannot be reshaped to {}",
            shape_text(call.shape()), shape_text(wanted));
    shape[*inferred] = call.type().count() / rest;
  }
  return view(call, shape);
}

Binding flatten(const Call& call) {
  auto axis = call.node.attribute<int64_t>("axis", 1);
  if (axis != call.rank()) axis = resolve_axis(axis, call.rank());
  return view(
      call, {count_between(call.shape(), 0, axis), count_between(call.shape(), axis, call.rank())});
}

Binding squeeze(const Call& call) {
  const Shape axes = call.has(1) ? call.integers(1) : Shape{};
  const std::vector<bool> named = axis_flags(axes, call.rank());
  Shape shape;
  for (int64_t axis = 0; axis < call.rank(); ++axis) {
    const int64_t dim = call.shape()[axis];
    if (axes.empty() ? dim != 1 : !named[axis]) shape.push_back(dim);
  }
  return view(call, shape);
}

Binding unsqueeze(const Call& call) {
  const Shape axes = call.integers(1);
  Shape shape;
  auto dim = call.shape().begin();
  for (const bool added : axis_flags(axes, call.rank() + std::ssize(axes))) {
    shape.push_back(added ? 1 : *dim++);
  }
  return view(call, shape);
}

// The evaluation reads no input, so this folds as soon as its input has a type.
Binding shape(const Call& call) {
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = call.node.attribute(name, fallback);
    return call.shape().begin() +
           std::clamp<int64_t>(axis < 0 ? axis + call.rank() : axis, 0, call.rank());
  };
  const auto start = bound("start", 0);
  const Shape dims(start, std::max(start, bound("end", call.rank())));
  return {{{DataType::int64, {std::ssize(dims)}}}, Plain{}, [dims](const Operands& data) {
            std::ranges::copy(dims, data.out<int64_t>());
          }};
}

Binding constant_of_shape(const Call& call) {
  const Tensor value = call.node.attribute("value", Tensor(DataType::float32, {}));
  require(element_count(value.shape()) == 1, "the value must be one number");
  const TensorType type{value.type(), call.integers(0)};
  return {{type}, Plain{}, [value, count = type.count()](const Operands& data) {
            visit_element(value.type(), [&]<typename T>(T) {
              std::fill_n(data.out<T>(), count, value.values<T>()[0]);
            });
          }};
}

Binding size(const Call& call) {
  return {{{DataType::int64, {}}}, Plain{}, [count = call.type().count()](const Operands& data) {
            *data.out<int64_t>() = count;
          }};
}

Binding range(const Call& call) {
  const DataType element = call.common_element(0, 1);
  call.common_element(0, 2);
  const auto number = [&](std::size_t input) {
    require(call.type(input).count() == 1, "input {} must be one number", input);
    return call.numbers(input)[0];
  };
  double steps = (number(1) - number(0)) / number(2);
  require(number(2) != 0 && steps <= max_elements, "the range has no end");
  steps = std::max(steps, 0.0);
  // As in ONNX Runtime, 0 to 1 by 0.1 has ten elements however a float rounds the step.
  if (element == DataType::float32) steps = static_cast<float>(steps);
  const auto count = static_cast<int64_t>(std::ceil(steps));
  return {{{element, {count}}}, Plain{}, visit_wide(element, [&]<typename T>(Elements<T> elements) {
            return Evaluation([=](const Operands& data) {
              const T start = elements.load(data.inputs[0], 0);
              const T step = elements.load(data.inputs[2], 0);
              for (int64_t i = 0; i < count; ++i) {
                elements.store(data.outputs[0], i, plus(start, times(static_cast<T>(i), step)));
              }
            });
          })};
}

Binding align(const Call& call) {
  if (call.type().count() == 1 || call.rank() >= call.rank(1)) return identity(call);
  const int64_t first = resolve_axis(call.node.attribute<int64_t>("axis", 0), call.rank(1));
  require(first + call.rank() <= call.rank(1), "{} does not fit {} from axis {}",
          shape_text(call.shape()), shape_text(call.shape(1)), first);
  Shape shape = call.shape();
  shape.resize(call.rank(1) - first, 1);
  return view(call, shape);
}

}  // namespace infer::ops
