// Operators that go along one axis in order: ranking and running sums.
#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/ops/axes.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

/// The lines of the first input along one axis, and those of an output that is `kept` long there.
struct Lines {
  StridedLoop<2> starts;  ///< Offsets into the input and the output.
  int64_t length;
  int64_t stride;

  static Lines of(const Call& call, int64_t axis, int64_t kept) {
    const Shape strides = dense_strides(call.shape());
    return {{with_dimension(call.shape(), axis, 1),
             {strides, dense_strides(with_dimension(call.shape(), axis, kept))}},
            call.shape()[axis],
            strides[axis]};
  }
};

/// Whether `a` is strictly the larger, or the smaller. NaN comes first either way, as in NumPy.
template <typename T>
bool precedes(T a, T b, bool largest) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  return largest ? a > b : a < b;
}

Binding position_of_extreme(const Call& call, bool largest) {
  const int64_t axis = call.axis(0);
  const Lines lines = Lines::of(call, axis, 1);
  require(lines.length > 0, "axis {} is empty", axis);
  Shape output = with_dimension(call.shape(), axis, 1);
  if (call.node.attribute<int64_t>("keepdims", 1) == 0) output.erase(output.begin() + axis);
  const auto evaluation = [&]<typename T>(Elements<T> elements) -> Evaluation {
    return [=, last = call.node.flag("select_last_index")](const Operands& data) {
      lines.starts.for_each([&](const auto& at) {
        int64_t position = 0;
        T best = elements.load(data.inputs[0], at[0]);
        for (int64_t i = 1; i < lines.length; ++i) {
          const T value = elements.load(data.inputs[0], at[0] + i * lines.stride);
          if (last ? precedes(best, value, largest) : !precedes(value, best, largest)) continue;
          best = value;
          position = i;
        }
        data.out<int64_t>()[at[1]] = position;
      });
    };
  };
  return {{{DataType::int64, output}}, Plain{}, visit_wide(call.type().element, evaluation)};
}

}  // namespace

Binding arg_max(const Call& call) { return position_of_extreme(call, true); }
Binding arg_min(const Call& call) { return position_of_extreme(call, false); }

// The importer keeps both outputs, since the positions are ranked in the second, by insertion.
Binding top_k(const Call& call) {
  const int64_t axis = call.axis(-1);
  const int64_t kept = call.integer(1);
  require(kept >= 0 && kept <= call.shape()[axis], "an axis of {} has no top {}",
          call.shape()[axis], kept);
  require(call.node.outputs.size() == 2, "there must be two outputs");
  const Lines lines = Lines::of(call, axis, kept);
  const bool largest = call.node.attribute<int64_t>("largest", 1) != 0;
  const auto evaluation = [&](auto elements) -> Evaluation {
    return [=](const Operands& data) {
      lines.starts.for_each([&](const auto& at) {
        const auto value = [&](int64_t i) {
          return elements.load(data.inputs[0], at[0] + i * lines.stride);
        };
        const auto slot = [&](int64_t rank) -> int64_t& {
          return data.out<int64_t>(1)[at[1] + rank * lines.stride];
        };
        for (int64_t i = 0; i < lines.length; ++i) {
          int64_t rank = std::min(i, kept);
          for (; rank > 0 && precedes(value(i), value(slot(rank - 1)), largest); --rank) {
            if (rank < kept) slot(rank) = slot(rank - 1);
          }
          if (rank < kept) slot(rank) = i;
        }
        for (int64_t rank = 0; rank < kept; ++rank) {
          elements.store(data.outputs[0], at[1] + rank * lines.stride, value(slot(rank)));
        }
      });
    };
  };
  const Shape shape = with_dimension(call.shape(), axis, kept);
  return {{{call.type().element, shape}, {DataType::int64, shape}},
          Plain{},
          visit_wide(call.type().element, evaluation)};
}

Binding cum_sum(const Call& call) {
  const int64_t axis = resolve_axis(call.integer(1), call.rank());
  const Lines lines = Lines::of(call, axis, call.shape()[axis]);
  const bool exclusive = call.node.flag("exclusive");
  const bool reverse = call.node.flag("reverse");
  const auto evaluation = [&]<typename T>(Elements<T> elements) -> Evaluation {
    return [=](const Operands& data) {
      lines.starts.for_each([&](const auto& at) {
        T sum = 0;
        for (int64_t i = 0; i < lines.length; ++i) {
          const int64_t index = at[0] + (reverse ? lines.length - 1 - i : i) * lines.stride;
          const T before = std::exchange(sum, plus(sum, elements.load(data.inputs[0], index)));
          elements.store(data.outputs[0], index, exclusive ? before : sum);
        }
      });
    };
  };
  return {{call.type()}, Plain{}, visit_wide(call.type().element, evaluation)};
}

}  // namespace infer::ops
