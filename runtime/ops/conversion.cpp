// Operators that change the element type.
#include <cmath>
#include <type_traits>

#include "ops/axes.h"
#include "ops/families.h"

namespace infer::ops {
namespace {

/// ONNX leaves a float that no integer can hold undefined, and so does C++. Here it gives 0.
template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    return static_cast<To>(std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

// The importer has turned "to" into a DataType.
Binding cast(const Call& call) {
  const DataType from = call.type().element;
  const auto to = static_cast<DataType>(call.node.attribute<int64_t>("to", 0));
  if (from == to) return identity(call);
  return {{{to, call.shape()}}, Plain{}, [=, count = call.type().count()](const Operands& data) {
            visit_element(from, [&]<typename From>(From) {
              visit_element(to, [&]<typename To>(To) {
                std::transform(data.in<From>(), data.in<From>() + count, data.out<To>(),
                               convert<To, From>);
              });
            });
          }};
}

Binding dequantize_linear(const Call& call) {
  const DataType element = call.type().element;
  const int64_t scales = element_count(call.float_shape(1));
  require(!call.has(2) || (call.type(2).element == element && call.type(2).count() == scales),
          "the zero point does not match the input and the scale");
  Shape scale_strides(call.rank(), 0);
  if (scales != 1) {
    const int64_t axis = resolve_axis(call.node.attribute<int64_t>("axis", 1), call.rank());
    require(call.shape(1) == Shape{call.shape()[axis]}, "the scales {} do not fit axis {} of {}",
            shape_text(call.shape(1)), axis, shape_text(call.shape()));
    scale_strides[axis] = 1;
  }
  const StridedLoop<2> loop(call.shape(), {dense_strides(call.shape()), scale_strides});
  return {{{DataType::float32, call.shape()}}, Plain{}, [=](const Operands& data) {
            visit_element(element, [&]<typename T>(T) {
              const T* input = data.in<T>(0);
              const float* scale = data.in(1);
              const T* zero = data.in<T>(2);
              float* output = data.out();
              loop.for_each([&](const auto& at) {
                const float offset = zero != nullptr ? static_cast<float>(zero[at[1]]) : 0;
                output[at[0]] = (static_cast<float>(input[at[0]]) - offset) * scale[at[1]];
              });
            });
          }};
}

}  // namespace infer::ops
