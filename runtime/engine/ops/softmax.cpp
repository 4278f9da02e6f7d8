#include <cmath>
#include <limits>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"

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
  const int64_t begin = call.axis(-1);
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

Binding softmax(const Call& call) { return normalize_exponentials(call, false); }
Binding log_softmax(const Call& call) { return normalize_exponentials(call, true); }

}  // namespace infer::ops
