// Plain evaluation on any element type. It computes in double or int64_t, which between them hold
// every element exactly, so an operator is compiled twice and not once for each type.
#pragma once

#include <cmath>
#include <type_traits>

#include "engine/ops/operator.h"

namespace infer::ops {

/// A cast that gives 0 for NaN and for a float outside int64's range. ONNX and C++ both leave those
/// conversions to an integer undefined.
template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    return static_cast<To>(std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0);
  } else {
    return static_cast<To>(value);
  }
}

/// Reads and writes the elements of one type as `Wide`.
template <typename Wide>
struct Elements {
  Wide (*load)(const void* array, int64_t index);
  void (*store)(void* array, int64_t index, Wide value);

  static Elements of(DataType type) {
    return visit_element(type, []<typename T>(T) {
      return Elements{[](const void* array, int64_t index) {
                        return convert<Wide>(static_cast<const T*>(array)[index]);
                      },
                      [](void* array, int64_t index, Wide value) {
                        static_cast<T*>(array)[index] = convert<T>(value);
                      }};
    });
  }
};

inline bool is_floating(DataType type) {
  return type == DataType::float32 || type == DataType::float64;
}

/// Calls `visitor` with Elements<double> or Elements<int64_t>, whichever holds `type` exactly.
template <typename Visitor>
auto visit_wide(DataType type, const Visitor& visitor) {
  return is_floating(type) ? visitor(Elements<double>::of(type))
                           : visitor(Elements<int64_t>::of(type));
}

// Integers wrap around instead of overflowing, as in NumPy.
inline double plus(double a, double b) { return a + b; }
inline double times(double a, double b) { return a * b; }
inline int64_t plus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}
inline int64_t times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

template <typename T>
T negated(T x) {
  return times(x, T{-1});
}

// Unlike std::max and std::min, these give NaN if either argument is NaN.
template <typename T>
T larger(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}
template <typename T>
T smaller(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

/// Binds `function(x)` over the first input. The output has type `result`.
template <typename T>
Binding map_plainly(const Call& call, Elements<T> input, DataType result,
                    std::type_identity_t<std::function<T(T)>> function) {
  return {{{result, call.shape()}},
          Plain{},
          [input, function = std::move(function), output = Elements<T>::of(result),
           count = call.type().count()](const Operands& data) {
            for (int64_t i = 0; i < count; ++i) {
              output.store(data.outputs[0], i, function(input.load(data.inputs[0], i)));
            }
          }};
}

}  // namespace infer::ops
