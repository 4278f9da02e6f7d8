// Operators that go along one axis in order: ranking and running sums.
#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/ops/axes.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

/// The lines of the first input along one axis, and the matching lines of an output whose length on
/// that axis is `kept`.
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

/// Leaves in `slots` the first `kept` of the positions below `length`, in the order of `before`.
/// It is a heap sort by hand, since the slots are not adjacent.
template <typename Before>
void rank_positions(int64_t length, int64_t kept, int64_t* slots, int64_t stride,
                    const Before& before) {
  const auto slot = [&](int64_t rank) -> int64_t& { return slots[rank * stride]; };
  // The last in the order is at the root.
  const auto sink = [&](int64_t position, int64_t rank, int64_t size) {
    for (int64_t child = 2 * rank + 1; child < size; rank = child, child = 2 * rank + 1) {
      if (child + 1 < size && before(slot(child), slot(child + 1))) ++child;
      if (!before(position, slot(child))) break;
      slot(rank) = slot(child);
    }
    slot(rank) = position;
  };
  for (int64_t i = kept - 1; i >= 0; --i) sink(i, i, kept);
  for (int64_t i = kept; i < length && kept > 0; ++i) {
    if (before(i, slot(0))) sink(i, 0, kept);
  }
  for (int64_t size = kept - 1; size > 0; --size) sink(std::exchange(slot(size), slot(0)), 0, size);
}

}  // namespace

Binding arg_max(const Call& call) { return position_of_extreme(call, true); }
Binding arg_min(const Call& call) { return position_of_extreme(call, false); }

// The importer keeps both outputs, since the positions are ranked within the second.
Binding top_k(const Call& call) {
  const int64_t axis = call.axis(-1);
  const int64_t kept = call.integer(1);
  require(kept >= 0 && kept <= call.shape()[axis], "an axis of {} has no top {}",
          call.shape()[axis], kept);
  require(call.node.outputs.size() == 2, "there must be two outputs");
  const Lines lines = Lines::of(call, axis, kept);
  const bool largest = call.node.attribute<int64_t>("largest", 1) != 0;
  const auto evaluation = [&]<typename T>(T) -> Evaluation {
    return [=](const Operands& data) {
      lines.starts.for_each([&](const auto& at) {
        const auto value = [line = data.in<T>() + at[0], stride = lines.stride](int64_t i) {
          return line[i * stride];
        };
        int64_t* slots = data.out<int64_t>(1) + at[1];
        rank_positions(lines.length, kept, slots, lines.stride, [&](int64_t a, int64_t b) {
          return precedes(value(a), value(b), largest) ||
                 (!precedes(value(b), value(a), largest) && a < b);
        });
        for (int64_t i = 0; i < kept * lines.stride; i += lines.stride)
          data.out<T>()[at[1] + i] = value(slots[i]);
      });
    };
  };
  const Shape shape = with_dimension(call.shape(), axis, kept);
  return {{{call.type().element, shape}, {DataType::int64, shape}},
          Plain{},
          visit_element(call.type().element, evaluation)};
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
