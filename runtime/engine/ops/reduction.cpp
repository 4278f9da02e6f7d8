#include <cmath>
#include <limits>
#include <optional>

#include "engine/ops/axes.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

using ReductionKind = Reduction::Kind;

/// A reduction is `finish(combine(... combine(start, term(x0)) ..., term(xn)))`.
enum class Term { itself, magnitude, square };
enum class Combine { sum, product, maximum, minimum, log_sum_exp };
enum class Finish { nothing, mean, root, logarithm };

struct Formula {
  Term term = Term::itself;
  Combine combine = Combine::sum;
  Finish finish = Finish::nothing;
  std::optional<ReductionKind> kernel{};
};

/// The result of reducing no elements.
template <typename T>
T start_of(Combine combine, DataType element) {
  if (combine == Combine::sum || combine == Combine::product) return combine == Combine::product;
  return visit_element(element, [&]<typename E>(E) {
    using Limits = std::numeric_limits<E>;
    if constexpr (Limits::has_infinity) {
      return convert<T>(combine == Combine::minimum ? Limits::infinity() : -Limits::infinity());
    } else {
      return convert<T>(combine == Combine::minimum ? Limits::max() : Limits::lowest());
    }
  });
}

double log_sum_exp(double a, double b) {
  const double most = larger(a, b);
  return std::isinf(most) ? most : most + std::log1p(std::exp(smaller(a, b) - most));
}

template <typename T>
T include(const Formula& formula, T total, T x) {
  if (formula.term == Term::magnitude && x < 0) x = negated(x);
  if (formula.term == Term::square) x = times(x, x);
  switch (formula.combine) {
    case Combine::sum: return plus(total, x);
    case Combine::product: return times(total, x);
    case Combine::maximum: return larger(total, x);
    case Combine::minimum: return smaller(total, x);
    case Combine::log_sum_exp: break;
  }
  return convert<T>(log_sum_exp(convert<double>(total), convert<double>(x)));
}

template <typename T>
T finished(Finish finish, T total, int64_t terms) {
  const auto real = convert<double>(total);
  switch (finish) {
    case Finish::nothing: break;
    case Finish::mean: return convert<T>(real / static_cast<double>(terms));
    case Finish::root: return convert<T>(std::sqrt(real));
    case Finish::logarithm: return convert<T>(std::log(real));
  }
  return total;
}

Binding reduce(const Call& call, const Formula& formula) {
  const DataType element = call.type().element;
  const Shape& shape = call.shape();
  const std::vector<bool> reduced = reduced_axes(call);
  const bool keep_axes = call.node.attribute<int64_t>("keepdims", 1) != 0;
  Shape kept = shape;   // The output's shape, with the reduced axes kept as 1.
  Shape terms = shape;  // The shape of the elements that one output combines.
  Shape output;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (reduced[axis] ? kept : terms)[axis] = 1;
    if (keep_axes || !reduced[axis]) output.push_back(kept[axis]);
  }

  const Shape strides = dense_strides(shape);
  Work work = Plain{};
  if (formula.kernel && element == DataType::float32 && element_count(terms) > 0) {
    work = Reduction{.kind = *formula.kernel,
                     .loop = {shape, {strides, broadcast_strides(kept, shape)}},
                     .outputs = element_count(kept),
                     .terms = element_count(terms)};
  }
  const StridedLoop<2> each_output(kept, {strides, dense_strides(kept)});
  const StridedLoop<1> each_term(terms, {strides});
  const auto evaluation = [&]<typename T>(Elements<T> elements) -> Evaluation {
    return [=, start = start_of<T>(formula.combine, call.type().element)](const Operands& data) {
      each_output.for_each([&](const auto& at) {
        T total = start;
        each_term.for_each([&](const auto& term) {
          total = include(formula, total, elements.load(data.inputs[0], at[0] + term[0]));
        });
        elements.store(data.outputs[0], at[1], finished(formula.finish, total, each_term.count()));
      });
    };
  };
  return {{{element, output}}, work, visit_wide(element, evaluation)};
}

}  // namespace

std::vector<bool> reduced_axes(const Call& call) {
  Shape axes = call.has(1) ? call.integers(1) : Shape{};
  if (axes.empty() && !call.node.flag("noop_with_empty_axes")) axes = all_axes(call.rank());
  return axis_flags(axes, call.rank());
}

Binding reduce_sum(const Call& call) { return reduce(call, {.kernel = ReductionKind::sum}); }

Binding reduce_mean(const Call& call) {
  return reduce(call, {.finish = Finish::mean, .kernel = ReductionKind::mean});
}

Binding reduce_max(const Call& call) {
  return reduce(call, {.combine = Combine::maximum, .kernel = ReductionKind::maximum});
}

Binding reduce_min(const Call& call) {
  return reduce(call, {.combine = Combine::minimum, .kernel = ReductionKind::minimum});
}

Binding reduce_l2(const Call& call) {
  return reduce(
      call,
      {.term = Term::square, .finish = Finish::root, .kernel = ReductionKind::euclidean_norm});
}

Binding reduce_l1(const Call& call) { return reduce(call, {.term = Term::magnitude}); }
Binding reduce_sum_square(const Call& call) { return reduce(call, {.term = Term::square}); }
Binding reduce_prod(const Call& call) { return reduce(call, {.combine = Combine::product}); }
Binding reduce_log_sum(const Call& call) { return reduce(call, {.finish = Finish::logarithm}); }

Binding reduce_log_sum_exp(const Call& call) {
  return reduce(call, {.combine = Combine::log_sum_exp});
}

}  // namespace infer::ops
