// Swish, hard swish, GELU and Mish are all `x * (a * f(p(x)) + b)`, for an activation f and a
// polynomial p. Exporters spell and order that in many ways, so it is matched by its coefficients.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

using Kind = Activation::Kind;

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

/// The longest chain of nodes that is followed in any part of a pattern. It bounds the search.
constexpr int max_depth = 6;

/// Equal but for the rounding of a few float32 constants.
bool near(const Cubic& a, const Cubic& b) {
  return std::ranges::equal(
      a, b, [](double x, double y) { return std::abs(x - y) <= 3e-7 * std::abs(y); });
}

std::optional<Cubic> product(const Cubic& a, const Cubic& b) {
  Cubic result{};
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += a[i] * b[j];
    }
  }
  return result;
}

std::optional<Cubic> apply(std::string_view op, Cubic a, const Cubic& b) {
  if (op == "Add" || op == "Sub") {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] += op == "Add" ? b[i] : -b[i];
    return a;
  }
  if (op == "Mul") return product(a, b);
  if (op == "Div") return b == Cubic{b[0]} ? product(a, {1 / b[0]}) : std::nullopt;
  const auto square = b == Cubic{3} ? product(a, a) : std::nullopt;
  return square ? product(*square, a) : std::nullopt;
}

bool is_arithmetic(const Node* node) {
  return node != nullptr && (node->op == "Add" || node->op == "Sub" || node->op == "Mul" ||
                             node->op == "Div" || node->op == "Pow");
}

class Recogniser {
 public:
  explicit Recogniser(Graph& graph) : graph_(graph), links_(graph) {}

  void rewrite(Node& node) const {
    if (node.op != "Mul" && node.op != "Div") return;
    Factors factors;
    gather(node, factors, max_depth);
    for (std::size_t side = 0; side < 2 && factors.values.size() == 2; ++side) {
      const ValueId x = factors.values[side];
      if (graph_.type(x) != graph_.type(node.outputs[0])) continue;
      if (auto match = gated(x, factors.values[1 - side], factors.constant)) {
        node = {match->op, node.name, {x}, node.outputs, match->attributes};
        return;
      }
    }
  }

 private:
  struct Factors {
    double constant = 1;
    std::vector<ValueId> values;
  };

  struct Match {
    std::string op;
    Attributes attributes{};
  };

  /// Flattens a product. It stops at a value with other readers, such as x.
  void gather(const Node& node, Factors& factors, int depth) const {
    for (std::size_t side = 0; side < 2; ++side) {
      const ValueId input = node.inputs[side];
      const bool divides = node.op == "Div" && side == 1;
      const Node* source = links_.sole_source(input);
      if (const auto constant = scalar_constant(graph_, input)) {
        factors.constant *= divides ? 1.0 / *constant : *constant;
      } else if (divides) {
        factors.constant = std::nan("");  // NaN matches no coefficient.
      } else if (depth > 0 && source != nullptr && (source->op == "Mul" || source->op == "Div")) {
        gather(*source, factors, depth - 1);
      } else {
        factors.values.push_back(input);
      }
    }
  }

  /// `value` as a polynomial in `x`, if it is one.
  [[nodiscard]] std::optional<Cubic> in_terms_of(ValueId x, ValueId value,
                                                 int depth = max_depth) const {
    if (value == x) return Cubic{0, 1};
    if (const auto constant = scalar_constant(graph_, value)) {
      // Adding a large number and subtracting it again rounds, so the two must not cancel here.
      return std::abs(*constant) < 100 ? std::optional(Cubic{*constant}) : std::nullopt;
    }
    const Node* node = links_.producer[value];
    if (depth == 0 || !is_arithmetic(node)) return std::nullopt;
    const auto a = in_terms_of(x, node->inputs[0], depth - 1);
    const auto b = a ? in_terms_of(x, node->inputs[1], depth - 1) : std::nullopt;
    return b ? apply(node->op, *a, *b) : std::nullopt;
  }

  /// The nearest producer of `value` that is not arithmetic, along the inputs that vary.
  [[nodiscard]] const Node* function_behind(ValueId value) const {
    const Node* node = links_.producer[value];
    for (int depth = 0; depth < max_depth && is_arithmetic(node); ++depth) {
      node = links_.producer[node->inputs[graph_.constant(node->inputs[0]) != nullptr ? 1 : 0]];
    }
    return node;
  }

  /// The operator that computes `factor * x * gate`.
  [[nodiscard]] std::optional<Match> gated(ValueId x, ValueId gate, double factor) const {
    const Node* function = function_behind(gate);
    const auto f = function != nullptr ? as_activation(graph_, *function) : std::nullopt;
    const auto unscaled = f ? in_terms_of(function->outputs[0], gate) : std::nullopt;
    const auto outer = unscaled ? product(*unscaled, {factor}) : std::nullopt;
    if (!outer) return std::nullopt;
    const Node* softplus = source_of(links_, function->inputs[0], "Softplus");
    if (f->kind == Kind::tanh && softplus != nullptr && softplus->inputs[0] == x &&
        near(*outer, {0, 1})) {
      return Match{"Mish"};
    }
    const auto inner = in_terms_of(x, function->inputs[0]);
    return inner ? by_coefficients(*outer, *f, *inner) : std::nullopt;
  }

  /// The operator that computes `x * outer(f(inner(x)))`.
  static std::optional<Match> by_coefficients(const Cubic& outer, const Activation& f,
                                              const Cubic& inner) {
    constexpr double root_of_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    if (f.kind == Kind::erf && near(outer, {0.5, 0.5}) &&
        near(inner, {0, 1 / std::numbers::sqrt2})) {
      return Match{"Gelu"};
    }
    if (f.kind == Kind::tanh && near(outer, {0.5, 0.5}) &&
        near(inner, {0, root_of_two_over_pi, 0, root_of_two_over_pi * 0.044715})) {
      return Match{"Gelu", {{"approximate", "tanh"}}};
    }
    if (inner != Cubic{inner[0], inner[1]}) return std::nullopt;
    if (f.kind == Kind::sigmoid && near(outer, {0, 1}) && inner[0] == 0) {
      return Match{"Swish", {{"alpha", static_cast<float>(inner[1])}}};
    }
    const auto hard_swish = [&](double slope, double offset) {
      return Match{"HardSwish",
                   {{"alpha", static_cast<float>(slope * inner[1])},
                    {"beta", static_cast<float>(slope * inner[0] + offset)}}};
    };
    if (f.kind == Kind::hard_sigmoid && near(outer, {0, 1})) return hard_swish(f.alpha, f.beta);
    if (f.kind == Kind::clip && f.alpha == 0 && f.beta > 0 && std::isfinite(f.beta) &&
        near(outer, {0, 1.0 / f.beta})) {
      return hard_swish(1.0 / f.beta, 0);
    }
    return std::nullopt;
  }

  const Graph& graph_;
  const Links links_;
};

}  // namespace

void recognise_activations(Graph& graph) {
  const Recogniser recogniser(graph);
  for (Node& node : graph.nodes) recogniser.rewrite(node);
  prune(graph);
}

}  // namespace infer
