#include "ops/axes.h"
#include "ops/families.h"

namespace infer::ops {

std::vector<bool> reduced_axes(const Call& call) {
  Shape axes = call.has(1) ? call.integers(1) : Shape{};
  if (axes.empty() && !call.node.flag("noop_with_empty_axes")) axes = all_axes(call.rank());
  return axis_flags(axes, call.rank());
}

Binding reduce_mean(const Call& call) {
  const Shape& shape = call.float_shape();
  const std::vector<bool> reduced = reduced_axes(call);
  const bool keep_axes = call.node.attribute<int64_t>("keepdims", 1) != 0;
  Shape kept = shape;   // The output, with every axis.
  Shape terms = shape;  // What one output sums over.
  Shape output;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (reduced[axis] ? kept : terms)[axis] = 1;
    if (keep_axes || !reduced[axis]) output.push_back(kept[axis]);
  }

  const Shape strides = dense_strides(shape);
  const Reduction work{.kind = Reduction::Kind::mean,
                       .loop = {shape, {strides, broadcast_strides(kept, shape)}},
                       .outputs = element_count(kept),
                       .terms = element_count(terms)};
  const StridedLoop<2> each_output(kept, {strides, dense_strides(kept)});
  const StridedLoop<1> each_term(terms, {strides});
  return {{{DataType::float32, output}}, work, [each_output, each_term](const Operands& data) {
            each_output.for_each([&](const auto& at) {
              double sum = 0;
              each_term.for_each([&](const auto& term) { sum += data.in()[at[0] + term[0]]; });
              data.out()[at[1]] = static_cast<float>(sum / static_cast<double>(each_term.count()));
            });
          }};
}

}  // namespace infer::ops
