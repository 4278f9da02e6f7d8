#include <cmath>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

/// The first input as `outer` x `count` x `inner`, in either layout.
struct Channels {
  int64_t axis;
  int64_t outer;
  int64_t count;
  int64_t inner;

  static Channels of(const Call& call) {
    const Shape& shape = call.float_shape();
    require(shape.size() >= 2, "the input {} has no channel axis", shape_text(shape));
    const int64_t axis = call.node.layout == Layout::channels_last ? call.rank() - 1 : 1;
    return {axis, count_between(shape, 0, axis), shape[axis],
            count_between(shape, axis + 1, call.rank())};
  }
};

/// The sets of elements that are normalised together. Both loops give offsets into the data, the
/// scale and the bias.
struct Sets {
  StridedLoop<3> each_set;
  StridedLoop<3> each_member;

  /// `scale` and `bias` are strides. The elements of a set differ only along the axes in `members`.
  static Sets of(const Shape& shape, const Shape& members, const Shape& scale, const Shape& bias) {
    Shape across = shape;
    Shape within(shape.size(), 1);
    for (const int64_t axis : members) std::swap(across[axis], within[axis]);
    const std::array strides{dense_strides(shape), scale, bias};
    return {{across, strides}, {within, strides}};
  }
};

/// Outputs 1 and 2, if the node has them, get each set's mean and inverse deviation.
Evaluation standardize(const Call& call, const Sets& sets, bool centre = true) {
  return [=, epsilon = call.node.attribute("epsilon", 1e-5F)](const Operands& data) {
    const auto terms = static_cast<double>(sets.each_member.count());
    int64_t index = 0;
    sets.each_set.for_each([&](const auto& set) {
      const float* input = data.in() + set[0];
      double sum = 0;
      if (centre) sets.each_member.for_each([&](const auto& at) { sum += input[at[0]]; });
      const double mean = sum / terms;
      double squares = 0;
      sets.each_member.for_each(
          [&](const auto& at) { squares += (input[at[0]] - mean) * (input[at[0]] - mean); });
      const double factor = 1 / std::sqrt(squares / terms + epsilon);
      sets.each_member.for_each([&](const auto& at) {
        const double bias = data.in(2) != nullptr ? data.in(2)[set[2] + at[2]] : 0;
        data.out()[set[0] + at[0]] =
            static_cast<float>((input[at[0]] - mean) * factor * data.in(1)[set[1] + at[1]] + bias);
      });
      if (data.outputs.size() > 1) data.out(1)[index] = static_cast<float>(mean);
      if (data.outputs.size() > 2) data.out(2)[index] = static_cast<float>(factor);
      ++index;
    });
  };
}

/// The sets of a normalisation over all axes from `axis` on.
Sets trailing_sets(const Call& call, int64_t axis) {
  const Shape& shape = call.float_shape();
  const Shape axes = all_axes(call.rank());
  const auto strides = [&](std::size_t input) {
    return broadcast_strides(call.float_shape(input), shape);
  };
  return Sets::of(shape, {axes.begin() + axis, axes.end()}, strides(1),
                  strides(call.has(2) ? 2 : 1));
}

Binding normalize_groups(const Call& call, int64_t groups) {
  const Channels channels = Channels::of(call);
  require(groups > 0 && channels.count % groups == 0, "{} channels do not make {} groups",
          channels.count, groups);
  // Before opset 21, GroupNormalization had one scale and bias for each group.
  const bool by_channel = call.float_shape(1) == Shape{channels.count};
  require((by_channel || call.shape(1) == Shape{groups}) && call.float_shape(2) == call.shape(1),
          "the scale and the bias must have {} elements", channels.count);
  const int64_t batch = call.shape()[0];
  const int64_t pixels = channels.axis == 1 ? 1 : count_between(call.shape(), 1, channels.axis);
  const int64_t width = channels.count / groups;
  const Shape strides = by_channel ? Shape{0, 0, width, 1, 0} : Shape{0, 0, 1, 0, 0};
  const Normalization work{batch, pixels, groups, width, call.node.attribute("epsilon", 1e-5F)};
  return {{call.type()},
          by_channel && channels.inner == 1 ? Work(work) : Plain{},
          standardize(call, Sets::of({batch, pixels, groups, width, channels.inner}, {1, 3, 4},
                                     strides, strides))};
}

}  // namespace

void check_batch_normalization(const Graph& /*graph*/, const Node& node) {
  if (node.flag("training_mode") || node.outputs.size() > 1) refuse("training mode");
}

// The passes rewrite every batch norm with constant statistics, so this operator needs no kernel.
Binding batch_normalization(const Call& call) {
  const Shape& shape = call.float_shape();
  const Channels channels = Channels::of(call);
  for (std::size_t input = 1; input <= 4; ++input) {
    if (call.node.attribute<int64_t>("spatial", 1) == 0 && call.rank(input) > 1) {
      refuse("a statistic for each pixel");
    }
    require(call.float_shape(input) == Shape{channels.count}, "input {} must have {} elements",
            input, channels.count);
  }
  Shape channel_strides(shape.size(), 0);
  channel_strides[channels.axis] = 1;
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

Binding instance_normalization(const Call& call) {
  return normalize_groups(call, Channels::of(call).count);
}

Binding group_normalization(const Call& call) {
  return normalize_groups(call, call.node.attribute<int64_t>("num_groups", 0));
}

Binding layer_normalization(const Call& call) {
  const int64_t axis = call.axis(-1);
  const Sets sets = trailing_sets(call, axis);
  const Normalization work{.outer = sets.each_set.count(),
                           .width = sets.each_member.count(),
                           .epsilon = call.node.attribute("epsilon", 1e-5F)};
  const auto spans_a_set = [&](std::size_t input) {
    return !call.has(input) ||
           (call.type(input).count() == work.width && call.rank(input) <= call.rank() - axis);
  };
  TensorType statistic = call.type();
  std::fill(statistic.shape.begin() + axis, statistic.shape.end(), 1);
  return {{call.type(), statistic, statistic},
          call.node.outputs.size() == 1 && spans_a_set(1) && spans_a_set(2) ? Work(work) : Plain{},
          standardize(call, sets)};
}

Binding rms_normalization(const Call& call) {
  return {{call.type()}, Plain{}, standardize(call, trailing_sets(call, call.axis(-1)), false)};
}

Binding lp_normalization(const Call& call) {
  const auto order = call.node.attribute<int64_t>("p", 2);
  require(order == 1 || order == 2, "p must be 1 or 2");
  const Shape unused(call.float_shape().size());
  const Sets sets = Sets::of(call.shape(), {call.axis(-1)}, unused, unused);
  return {{call.type()}, Plain{}, [=](const Operands& data) {
            sets.each_set.for_each([&](const auto& set) {
              const float* input = data.in() + set[0];
              double norm = 0;
              sets.each_member.for_each([&](const auto& at) {
                norm = order == 1 ? norm + std::abs(input[at[0]]) : std::hypot(norm, input[at[0]]);
              });
              sets.each_member.for_each([&](const auto& at) {
                data.out()[set[0] + at[0]] =
                    static_cast<float>(norm == 0 ? 0 : input[at[0]] / norm);
              });
            });
          }};
}

Binding lrn(const Call& call) {
  const Channels channels = Channels::of(call);
  const auto size = call.node.attribute<int64_t>("size", 0);
  require(size > 0, "size cannot be {}", size);
  const LocalResponse work{.pixels = channels.outer,
                           .channels = channels.count,
                           .before = std::min((size - 1) / 2, channels.count),
                           .after = std::min(size / 2, channels.count),
                           .bias = call.node.attribute("bias", 1.0F),
                           .scale = call.node.attribute("alpha", 1e-4F) / static_cast<float>(size),
                           .power = call.node.attribute("beta", 0.75F)};
  const auto evaluate = [=, count = call.type().count()](const Operands& data) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t channel = i / channels.inner % channels.count;
      double squares = 0;
      for (int64_t offset = -std::min(work.before, channel);
           offset <= std::min(work.after, channels.count - 1 - channel); ++offset) {
        const double neighbour = data.in()[i + offset * channels.inner];
        squares += neighbour * neighbour;
      }
      data.out()[i] =
          static_cast<float>(data.in()[i] / std::pow(work.bias + work.scale * squares, work.power));
    }
  };
  return {{call.type()}, channels.inner == 1 ? Work(work) : Plain{}, evaluate};
}

}  // namespace infer::ops
