#include <cmath>
#include <limits>

#include "ops/axes.h"
#include "ops/families.h"

namespace infer::ops {
namespace {

void normalize_line(const Softmax& work, const float* input, float* output) {
  const int64_t end = work.length * work.inner;
  double largest = -std::numeric_limits<double>::infinity();
  for (int64_t i = 0; i < end; i += work.inner) largest = std::max<double>(largest, input[i]);
  double sum = 0;
  for (int64_t i = 0; i < end; i += work.inner) sum += std::exp(input[i] - largest);
  for (int64_t i = 0; i < end; i += work.inner) {
    const double shifted = input[i] - largest;
    output[i] =
        static_cast<float>(work.logarithm ? shifted - std::log(sum) : std::exp(shifted) / sum);
  }
}

// "through_last_axis" is our name for what these operators meant before opset 13.
Binding normalize_exponentials(const Call& call, bool logarithm) {
  const Shape& shape = call.float_shape();
  const int64_t begin = resolve_axis(call.node.attribute<int64_t>("axis", -1), call.rank());
  const int64_t end = call.node.flag("through_last_axis") ? call.rank() : begin + 1;
  const Softmax work{.outer = count_between(shape, 0, begin),
                     .length = count_between(shape, begin, end),
                     .inner = count_between(shape, end, call.rank()),
                     .logarithm = logarithm};
  return {{call.type()}, work, [work](const Operands& data) {
            for (int64_t line = 0; line < work.outer * work.inner; ++line) {
              const int64_t start =
                  line / work.inner * work.length * work.inner + line % work.inner;
              normalize_line(work, data.in() + start, data.out() + start);
            }
          }};
}

}  // namespace

void check_batch_normalization(const Graph& /*graph*/, const Node& node) {
  if (node.flag("training_mode") || node.outputs.size() > 1) refuse("training mode");
  if (node.attribute<int64_t>("spatial", 1) == 0) refuse("spatial = 0");
}

// The passes rewrite every one with constant statistics, so this has no kernel.
Binding batch_normalization(const Call& call) {
  const Shape& shape = call.float_shape();
  require(shape.size() >= 2, "the input {} has no channel axis", shape_text(shape));
  for (std::size_t input = 1; input <= 4; ++input) {
    require(call.float_shape(input) == Shape{shape[1]}, "input {} must have {} elements", input,
            shape[1]);
  }
  Shape channel_strides(shape.size(), 0);
  channel_strides[1] = 1;
  const StridedLoop<2> loop(shape, {dense_strides(shape), channel_strides});
  const double epsilon = call.node.attribute("epsilon", 1e-5F);
  return {{call.type()}, Plain{}, [loop, epsilon](const Operands& data) {
            loop.for_each([&](const auto& at) {
              const auto [element, channel] = at;
              const double centred = double{data.in(0)[element]} - data.in(3)[channel];
              data.out()[element] = static_cast<float>(
                  centred / std::sqrt(data.in(4)[channel] + epsilon) * data.in(1)[channel] +
                  data.in(2)[channel]);
            });
          }};
}

Binding softmax(const Call& call) { return normalize_exponentials(call, false); }
Binding log_softmax(const Call& call) { return normalize_exponentials(call, true); }

}  // namespace infer::ops
