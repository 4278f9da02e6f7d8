// Operators that change the element type.
#include <cmath>
#include <limits>

#include "engine/graph/float8.h"
#include "engine/ops/axes.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

Binding cast_to(const Call& call, DataType to) {
  const DataType from = call.type().element;
  if (from == to) return identity(call);
  const int64_t count = call.type().count();
  const bool widens = from == DataType::uint8 && to == DataType::float32;
  return {
      {{to, call.shape()}}, widens ? Work(Widening{count}) : Plain{}, [=](const Operands& data) {
        visit_element(from, [&]<typename From>(From) {
          visit_element(to, [&]<typename To>(To) {
            std::transform(data.in<From>(), data.in<From>() + count, data.out<To>(),
                           convert<To, From>);
          });
        });
      }};
}

/// Evaluates `function(x, scale, zero point)` for each element `x`, giving elements of type `To`.
/// The zero points have type `Quantized`.
template <typename From, typename To, typename Quantized, typename Function>
Evaluation rescale(const Call& call, Function function) {
  const int64_t scales = element_count(call.float_shape(1));
  require(!call.has(2) || call.type(2).count() == scales,
          "the zero point does not match the scale");
  int64_t run = call.type().count();  // Consecutive elements that share a scale.
  if (scales != 1) {
    const int64_t axis = call.axis(1);
    require(call.shape(1) == Shape{call.shape()[axis]}, "the scales {} do not fit axis {} of {}",
            shape_text(call.shape(1)), axis, shape_text(call.shape()));
    run = count_between(call.shape(), axis + 1, call.rank());
  }
  return [=, count = call.type().count()](const Operands& data) {
    for (int64_t start = 0; start < count; start += run) {
      const int64_t index = start / run % scales;
      const float scale = data.in(1)[index];
      const auto* zeros = data.in<Quantized>(2);
      const float zero = zeros != nullptr ? static_cast<float>(zeros[index]) : 0;
      std::transform(data.in<From>() + start, data.in<From>() + start + run, data.out<To>() + start,
                     [=](From x) { return function(static_cast<float>(x), scale, zero); });
    }
  };
}

template <typename T>
Evaluation quantize(const Call& call) {
  return rescale<float, T, T>(call, [](float x, float scale, float zero) {
    // Adding 1.5 * 2^23 rounds to even, as a call to rint would, and it vectorises.
    constexpr float rounder = 0x1.8p23F;
    const float bounded = std::min(std::max(std::numeric_limits<T>::min() - zero, x / scale),
                                   std::numeric_limits<T>::max() - zero);
    return static_cast<T>((bounded + rounder) - rounder + zero);
  });
}

template <typename T>
Evaluation dequantize(const Call& call) {
  return rescale<T, float, T>(call,
                              [](float x, float scale, float zero) { return (x - zero) * scale; });
}

/// The importer has turned ONNX's type numbers into DataTypes.
DataType type_attribute(const Call& call, std::string_view name, DataType fallback) {
  return static_cast<DataType>(call.node.attribute(name, static_cast<int64_t>(fallback)));
}

}  // namespace

Binding cast(const Call& call) {
  return cast_to(call, type_attribute(call, "to", DataType::float32));
}

Binding cast_like(const Call& call) { return cast_to(call, call.type(1).element); }

Binding round_to_half(const Call& call) {
  const int digits = call.node.flag("is_bfloat") ? 7 : 10;
  const int highest_exponent = digits == 7 ? 127 : 15;
  return map_plainly(
      call, Elements<double>::of(call.type().element), call.type().element, [=](double x) {
        if (!std::isfinite(x)) return x;
        const double unit = std::ldexp(1.0, std::max(std::ilogb(x), 1 - highest_exponent) - digits);
        const double rounded = std::rint(x / unit) * unit;
        return std::ilogb(rounded) > highest_exponent ? x * HUGE_VAL : rounded;
      });
}

Binding quantize_linear(const Call& call) {
  const DataType to =
      call.has(2) ? call.type(2).element : type_attribute(call, "output_dtype", DataType::uint8);
  if (to != DataType::int8 && to != DataType::uint8) refuse("quantising to {}", to_string(to));
  return {{{to, call.float_shape()}},
          Plain{},
          to == DataType::int8 ? quantize<std::int8_t>(call) : quantize<std::uint8_t>(call)};
}

Binding dequantize_linear(const Call& call) {
  const DataType from = call.has(2) ? call.common_element(0, 2) : call.type().element;
  const auto evaluation = [&] {
    switch (from) {
      case DataType::int8: return dequantize<std::int8_t>(call);
      case DataType::uint8: return dequantize<std::uint8_t>(call);
      case DataType::int32: return dequantize<std::int32_t>(call);
      default: refuse("{} data", to_string(from));
    }
  };
  const Binding in_floats{{{DataType::float32, call.shape()}}, Plain{}, evaluation()};
  return integer_weights(call).value_or(in_floats);
}

Binding quantize_to_float8(const Call& call) {
  const Float8 format = Float8::from_onnx(call.node.attribute<int64_t>("format", 0)).value();
  require(!call.has(2) || call.type(2).element == DataType::float32,
          "the zero point is not of the output's type");
  const auto quantize = [nearest =
                             format.rounding(call.node.attribute<int64_t>("saturate", 1) != 0)](
                            float x, float scale, float zero) { return nearest(x / scale + zero); };
  return {{{DataType::float32, call.float_shape()}},
          Plain{},
          rescale<float, float, float>(call, quantize)};
}

Binding dequantize_float8(const Call& call) {
  if (call.has(2)) call.common_element(0, 2);
  return {{{DataType::float32, call.float_shape()}}, Plain{}, dequantize<float>(call)};
}

}  // namespace infer::ops
