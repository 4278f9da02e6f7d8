// Functions of one number that networks use too little to deserve a kernel.
#include <cmath>

#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

Binding of_reals(const Call& call, DataType result, std::function<double(double)> function) {
  const DataType element = call.type().element;
  if (!is_floating(element)) refuse("{} data", to_string(element));
  return map_plainly(call, Elements<double>::of(element), result, std::move(function));
}

Binding of_reals(const Call& call, std::function<double(double)> function) {
  return of_reals(call, call.type().element, std::move(function));
}

template <typename Function>
Binding of_numbers(const Call& call, Function function) {
  return visit_wide(call.type().element, [&](auto elements) {
    return map_plainly(call, elements, call.type().element, function);
  });
}

}  // namespace

Binding abs(const Call& call) {
  return of_numbers(call, [](auto x) { return x < 0 ? negated(x) : x; });
}

Binding neg(const Call& call) {
  return of_numbers(call, [](auto x) { return negated(x); });
}

Binding sign(const Call& call) {
  return of_numbers(call, []<typename T>(T x) { return x > 0 ? T{1} : x < 0 ? T{-1} : x; });
}

// clang-format off
Binding ceil(const Call& call) { return of_reals(call, [](double x) { return std::ceil(x); }); }
Binding floor(const Call& call) { return of_reals(call, [](double x) { return std::floor(x); }); }
Binding round(const Call& call) { return of_reals(call, [](double x) { return std::rint(x); }); }
Binding log(const Call& call) { return of_reals(call, [](double x) { return std::log(x); }); }
Binding sin(const Call& call) { return of_reals(call, [](double x) { return std::sin(x); }); }
Binding cos(const Call& call) { return of_reals(call, [](double x) { return std::cos(x); }); }
Binding atan(const Call& call) { return of_reals(call, [](double x) { return std::atan(x); }); }
Binding reciprocal(const Call& call) { return of_reals(call, [](double x) { return 1 / x; }); }
// clang-format on

Binding softsign(const Call& call) {
  return of_reals(call, [](double x) { return x / (1 + std::abs(x)); });
}

Binding celu(const Call& call) {
  return of_reals(call, [alpha = call.node.attribute("alpha", 1.0F)](double x) {
    return x < 0 ? alpha * std::expm1(x / alpha) : x;
  });
}

Binding thresholded_relu(const Call& call) {
  return of_reals(
      call, [alpha = call.node.attribute("alpha", 1.0F)](double x) { return x > alpha ? x : 0; });
}

Binding is_nan(const Call& call) {
  return of_reals(call, DataType::boolean, [](double x) { return std::isnan(x); });
}

Binding is_inf(const Call& call) {
  const bool negative = call.node.attribute<int64_t>("detect_negative", 1) != 0;
  const bool positive = call.node.attribute<int64_t>("detect_positive", 1) != 0;
  return of_reals(call, DataType::boolean,
                  [=](double x) { return std::isinf(x) && (x < 0 ? negative : positive); });
}

Binding logical_not(const Call& call) {
  return of_numbers(call, [](auto x) { return x == 0; });
}

}  // namespace infer::ops
