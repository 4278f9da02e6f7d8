#include "engine/ops/einsum.h"

#include <cctype>

#include "base/text.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

constexpr std::string_view ellipsis = "...";

int64_t count_letters(std::string_view term) {
  return std::ranges::count_if(term, [](unsigned char c) { return std::isalpha(c) != 0; });
}

Shape labels_of(std::string_view term, int64_t in_ellipsis) {
  const std::size_t dots = term.find(ellipsis);
  require(std::ssize(term) - count_letters(term) == (dots != term.npos ? 3 : 0),
          "'{}' is no term of an equation", term);
  Shape labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    for (int64_t label = -in_ellipsis; i == dots && label < 0; ++label) labels.push_back(label);
    if (term[i] != '.') labels.push_back(term[i]);
  }
  return labels;
}

/// An operand's stride for each label in `walked`. An axis of length 1 is broadcast, and a repeated
/// label walks a diagonal.
Shape strides_along(const Shape& walked, const Shape& labels, const Shape& shape) {
  const Shape dense = dense_strides(shape);
  Shape strides(walked.size());
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    if (shape[axis] != 1)
      strides[std::ranges::find(walked, labels[axis]) - walked.begin()] += dense[axis];
  }
  return strides;
}

}  // namespace

Equation::Equation(const Call& call) {
  std::string text = call.node.attribute("equation", std::string());
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  require(std::ranges::count(terms, ',') + 1 == std::ssize(call.node.inputs),
          "the equation must have a term for each input");
  std::map<int64_t, int> uses;
  int64_t widest = 0;
  for (std::size_t i = 0; i < call.node.inputs.size(); ++i) {
    const std::string_view term = take_until(terms, ',');
    const int64_t unnamed = call.rank(i) - count_letters(term);
    const Shape& labels = inputs.emplace_back(labels_of(term, unnamed));
    require(std::ssize(labels) == call.rank(i), "'{}' does not fit {}", term,
            shape_text(call.shape(i)));
    widest = std::max(widest, unnamed);
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const int64_t length = call.shape(i)[axis];
      int64_t& known = lengths.emplace(labels[axis], length).first->second;
      require(known == length || known == 1 || length == 1, "the lengths {} and {} have one label",
              known, length);
      if (known == 1) known = length;
      ++uses[labels[axis]];
    }
  }
  if (arrow != std::string::npos) output = labels_of(text.substr(arrow + 2), widest);
  for (const auto& [label, count] : uses) {
    if (arrow == std::string::npos && (label < 0 || count == 1)) output.push_back(label);
  }
  for (const int64_t label : output) {
    require(lengths.contains(label) && std::ranges::count(output, label) == 1,
            "each label of the result must come once, and from an input");
  }
}

Binding einsum(const Call& call) {
  constexpr std::size_t most_inputs = 3;
  const Equation equation(call);
  TensorType type{call.common_element(0, equation.inputs.size() - 1), {}};
  for (const int64_t label : equation.output) type.shape.push_back(equation.lengths.at(label));
  Shape summed;
  Shape summed_lengths;
  for (const auto& [label, length] : equation.lengths) {
    if (std::ranges::count(equation.output, label) > 0) continue;
    summed.push_back(label);
    summed_lengths.push_back(length);
  }
  Shape walked = equation.output;
  walked.insert(walked.end(), summed.begin(), summed.end());
  std::array<Shape, most_inputs> outer;
  std::array<Shape, most_inputs> inner;
  for (std::size_t i = 0; i < most_inputs; ++i) {
    if (call.has(i)) call.common_element(0, i);
    outer[i] = call.has(i) ? strides_along(walked, equation.inputs[i], call.shape(i))
                           : Shape(walked.size());
    inner[i].assign(outer[i].begin() + std::ssize(type.shape), outer[i].end());
  }
  const StridedLoop<most_inputs> outputs(type.shape, outer);
  const StridedLoop<most_inputs> terms(summed_lengths, inner);
  return {{type},
          Plain{},
          visit_wide(type.element, [&]<typename T>(Elements<T> elements) -> Evaluation {
            return [=, count = equation.inputs.size()](const Operands& data) {
              int64_t place = 0;
              outputs.for_each([&](const auto& start) {
                T sum = 0;
                terms.for_each([&](const auto& at) {
                  T product = 1;
                  for (std::size_t i = 0; i < count; ++i)
                    product = times(product, elements.load(data.inputs[i], start[i] + at[i]));
                  sum = plus(sum, product);
                });
                elements.store(data.outputs[0], place++, sum);
              });
            };
          })};
}

}  // namespace infer::ops
