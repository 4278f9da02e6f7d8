// Operators that exporters spell out, those that the passes spell out, and the near misses of both.
#include <cmath>
#include <functional>
#include <numbers>

#include "passes/fixture.h"
#include "support/dice.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Gt;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

class Patterns : public Passes {
 protected:
  std::string input() { return model_.input({2, 3, 9}); }
  std::string of(const std::string& op, const std::string& x) { return model_.node(op, {x}); }
  std::string of(const std::string& op, const std::string& a, const std::string& b) {
    return model_.node(op, {a, b});
  }
  std::string relu6(const std::string& x, float low = 0) {
    return model_.node("Clip", {x, model_.scalar(low), model_.scalar(6)});
  }

  struct LayerNorm {
    int64_t mean_axis = -1;
    int64_t variance_axis = -1;
    float power = 2;
  };
  std::string layer_norm(const std::string& x, LayerNorm form) {
    const auto centred = [&] {
      return of("Sub", x, model_.node("ReduceMean", {x}, {{"axes", Shape{form.mean_axis}}}));
    };
    const std::string variance = model_.node("ReduceMean", {apply("Pow", centred(), form.power)},
                                             {{"axes", Shape{form.variance_axis}}});
    return of("Div", centred(), of("Sqrt", apply("Add", variance, 0.5F)));
  }

  std::string group_norm(const std::string& x, const Shape& split, const Shape& back) {
    const std::vector inputs{reshape(x, split), model_.weights({split[1]}),
                             model_.weights({split[1]})};
    return reshape(model_.node("InstanceNormalization", inputs), back);
  }
};

TEST_F(Patterns, ActivationsAreRecognisedOnlyWithTheRightConstants) {
  // `k` multiplies one constant.
  using Spelling = std::function<std::string(const std::string& x, float k)>;
  const auto erf_gate = [&](const std::string& x, float k) {
    return apply("Add", of("Erf", apply("Div", x, k * std::numbers::sqrt2_v<float>)), 1);
  };
  const auto tanh_gate = [&](const std::string& x, const std::string& cube, float k) {
    const std::string inner = of("Add", x, apply("Mul", cube, k * 0.044715F));
    return apply("Add", of("Tanh", apply("Mul", inner, 0.7978846F)), 1);
  };
  const std::pair<std::string, Spelling> spellings[] = {
      {"Gelu",
       [&](const auto& x, float k) { return apply("Mul", of("Mul", x, erf_gate(x, k)), 0.5F); }},
      {"Gelu",
       [&](const auto& x, float k) { return of("Mul", erf_gate(x, 1), apply("Div", x, 2 * k)); }},
      {"Gelu",
       [&](const auto& x, float k) {
         return of("Mul", x, apply("Mul", tanh_gate(x, apply("Pow", x, 3), k), 0.5F));
       }},
      {"Gelu",
       [&](const auto& x, float k) {
         const std::string gate = tanh_gate(x, of("Mul", x, of("Mul", x, x)), 1);
         return apply("Mul", of("Mul", gate, x), k / 2);
       }},
      {"HardSwish",
       [&](const auto& x, float k) {
         return apply("Div", of("Mul", x, relu6(apply("Add", x, 3))), 6 * k);
       }},
      {"HardSwish",
       [&](const auto& x, float k) {
         return of("Mul", apply("Mul", relu6(apply("Add", x, 0.3F), k - 1), 1.0F / 6), x);
       }},
      {"Swish",
       [&](const auto& x, float k) {
         return of("Mul", x, of("Sigmoid", apply("Sub", apply("Mul", x, 1.702F), k - 1)));
       }},
      {"Mish", [&](const auto& x, float k) {
         return of("Mul", x, apply("Mul", of("Tanh", of("Softplus", x)), k));
       }}};
  for (const auto& [name, spelled] : spellings) {
    EXPECT_THAT(steps(spelled(input(), 1)), ElementsAre(name));
    EXPECT_THAT(steps(spelled(input(), 1.001F)), SizeIs(Gt(1))) << name;
  }
}

TEST_F(Patterns, WhatOnlyResemblesASwishStays) {
  using Spelling = std::function<std::string(const std::string& x)>;
  const Spelling spellings[] = {
      [&](const auto& x) { return of("Mul", x, of("Sigmoid", input())); },
      [&](const auto& x) { return of("Div", x, of("Sigmoid", x)); },
      [&](const auto& x) { return of("Mul", x, of("Sigmoid", of("Mul", x, x))); },
      [&](const auto& x) { return of("Mul", x, of("Tanh", of("Softplus", input()))); },
      [&](const auto& x) { return of("Mul", x, of("Sigmoid", of("Mul", x, model_.weights({9})))); },
      [&](const auto& x) {
        const std::string rounded = apply("Sub", apply("Add", x, 0x1.8p23F), 0x1.8p23F);
        return of("Mul", x, of("Sigmoid", rounded));
      },
      [&](const auto& x) {
        const std::string one = model_.constant(make_tensor<float>({1}, {1, 1, 1, 1}));
        return of("Mul", x, of("Sigmoid", of("Mul", x, one)));
      }};
  for (const Spelling& spelled : spellings) EXPECT_THAT(steps(spelled(input())), SizeIs(Gt(1)));
}

TEST_F(Patterns, APartThatHasOtherReadersIsKeptForThem) {
  const std::string x = input();
  const std::string gate = of("Sigmoid", x);
  model_.output(gate);
  EXPECT_THAT(steps(of("Mul", x, gate)), ElementsAre("Sigmoid", "Swish"));
}

TEST_F(Patterns, ALayerNormIsOneStepWithItsScaleAndBias) {
  const std::string x = of("Mul", layer_norm(input(), {}), model_.weights({9}));
  EXPECT_THAT(steps(of("Add", model_.weights({9}), x)), ElementsAre("LayerNormalization"));

  const std::string y = layer_norm(keras_input(4), {.mean_axis = 1, .variance_axis = 1});
  EXPECT_THAT(steps(channels_last(of("Mul", model_.weights({4, 1, 1}), y))),
              ElementsAre("LayerNormalization"));

  EXPECT_THAT(steps(of("Mul", layer_norm(input(), {}), model_.weights({3, 1}))),
              ElementsAre("LayerNormalization", "Mul"));
}

TEST_F(Patterns, WhatOnlyResemblesALayerNormStays) {
  for (const LayerNorm form :
       {LayerNorm{.mean_axis = 1}, LayerNorm{.variance_axis = 1},
        LayerNorm{.mean_axis = 1, .variance_axis = 1}, LayerNorm{.power = 4}}) {
    EXPECT_THAT(steps(layer_norm(input(), form)), Not(Contains("LayerNormalization")));
  }
}

TEST_F(Patterns, AGroupNormIsOneStepWithItsScaleAndBias) {
  const std::string x = group_norm(keras_input(6), {2, 3, -1}, {2, 6, 6, 5});
  const std::string y =
      of("Add", of("Mul", x, model_.weights({6, 1, 1})), model_.weights({6, 1, 1}));
  EXPECT_THAT(steps(channels_last(y)), ElementsAre("GroupNormalization"));
}

TEST_F(Patterns, WhatOnlyResemblesAGroupNormStays) {
  const std::pair<Shape, Shape> reshapes[] = {
      {{2, 4, -1}, {2, 6, 6, 5}}, {{1, 3, -1}, {2, 6, 6, 5}}, {{2, 3, -1}, {2, 6, 5, 6}}};
  for (const auto& [split, back] : reshapes) {
    EXPECT_THAT(steps(group_norm(keras_input(6), split, back)), Contains("InstanceNormalization"));
  }
}

TEST_F(Patterns, EveryTransposedConvolutionBecomesAConvolution) {
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int64_t axes = dice.one_in(5) ? 1 : 2;
    const int64_t groups = dice.pick({1, 1, 2, 3});
    Shape shape{dice.between(1, 2), groups * dice.between(1, 3)};
    Shape weights{shape[1], dice.between(1, 4)};
    Shape strides;
    Shape dilations;
    Shape extra;
    Shape sizes;
    Shape pads(2 * axes);
    for (int64_t i = 0; i < axes; ++i) {
      shape.push_back(dice.between(1, 5));
      weights.push_back(dice.between(1, 5));
      strides.push_back(dice.between(1, 4));
      dilations.push_back(dice.pick({1, 1, 2}));
      extra.push_back(dice.between(0, strides[i] - 1));
      const int64_t whole =
          (shape.back() - 1) * strides[i] + (weights.back() - 1) * dilations[i] + 1;
      pads[i] = dice.between(0, whole - 1) * dice.between(0, 1);
      pads[axes + i] = dice.between(0, whole - 1 - pads[i]) * dice.between(0, 1);
      sizes.push_back(dice.between(1, whole + strides[i] - 1));
    }
    Attributes attributes{{"group", groups}, {"strides", strides}, {"dilations", dilations}};
    if (dice.one_in(4)) {
      attributes["output_shape"] = sizes;
    } else if (dice.one_in(4)) {
      attributes["auto_pad"] = dice.pick<std::string>({"SAME_UPPER", "SAME_LOWER"});
    } else {
      attributes.insert({{"pads", pads}, {"output_padding", extra}});
    }
    const int64_t outputs = groups * weights[1];
    const std::string y = model_.node("ConvTranspose",
                                      {model_.input(shape), model_.weights(weights),
                                       dice.one_in(3) ? "" : model_.weights({outputs})},
                                      attributes);
    EXPECT_THAT(steps(dice.one_in(2) ? batch_norm(y, outputs) : y),
                Each(Not(StartsWith("ConvTranspose"))));
  }
}

TEST_F(Patterns, AnUpConvolutionCopiesOnce) {
  const std::string y = model_.node("ConvTranspose", {keras_input(3), model_.weights({3, 4, 2, 2})},
                                    {{"strides", Shape{2, 2}}});
  EXPECT_THAT(steps(channels_last(batch_norm(y, 4))), ElementsAre("Conv 1x1", "Transpose"));
}

TEST_F(Patterns, SimpleFunctionsBorrowTheKernelsOfOthers) {
  const std::string square = of("Pow", input(), model_.constant(make_tensor<int64_t>({2}, {})));
  EXPECT_THAT(steps(of("Reciprocal", apply("Add", of("Abs", of("Neg", square)), 1))),
              ElementsAre("Pow", "Mul + LeakyRelu", "Add", "Div"));
}

TEST_F(Patterns, OnlyAGatherOfEverythingInOrderIsFree) {
  const auto gather = [&](const Shape& indices) {
    const std::string column = model_.constant(make_tensor(indices, {std::ssize(indices), 1}));
    return steps(model_.node("Gather", {of("Relu", input()), column}, {{"axis", 1}}));
  };
  EXPECT_THAT(gather({0, 1, 2}), ElementsAre("Relu"));
  EXPECT_THAT(gather({0, 2, 1}), Contains("Gather"));
  EXPECT_THAT(gather({0, 1}), Contains("Gather"));
}

TEST_F(Patterns, QuantisingRoundsAndSaturatesInFloat) {
  // Eighths over a scale of a quarter: every other one is a tie, and both ends saturate.
  std::vector<float> eighths;
  for (int i = -600; i <= 600; ++i) eighths.push_back(static_cast<float>(i) / 8);
  const std::vector<Tensor> inputs{make_vector(eighths)};
  const std::pair<Tensor, Tensor> zero_points[] = {
      {make_tensor<std::uint8_t>({7}, {}), make_tensor<std::uint8_t>({7}, {})},
      {make_tensor<std::int8_t>({-3}, {}), make_tensor<std::int8_t>({20}, {})}};
  const std::vector<NamedBackend> backends = all_backends();
  for (const auto& [before, after] : zero_points) {
    ModelBuilder model;
    const std::string bytes =
        model.node("QuantizeLinear",
                   {model.input(inputs[0].shape()), model.scalar(0.25F), model.constant(before)});
    model.output(
        model.node("DequantizeLinear", {bytes, model.scalar(0.3F), model.constant(after)}));
    const Network network = import_model(model);
    expect_outputs(network, inputs, reference_outputs(network, inputs), backends, 0);
    for (const Task& task : optimized_schedule(network, *backends[0].backend, inputs).tasks) {
      EXPECT_FALSE(std::holds_alternative<Plain>(task.work)) << task.summary.operation;
    }
  }
}

/// A block of a transformer, of whose tokens `take` keeps some.
class Hoisting : public Patterns {
 protected:
  double flops(const std::function<std::string(const std::string&)>& take,
               int64_t softmax_axis = -1) {
    const auto dense = [&](const std::string& x) {
      return of("MatMul", x, model_.weights({8, 8}));
    };
    const auto heads = [&](const std::string& x, const Shape& order) {
      return model_.node("Transpose", {reshape(dense(x), {2, 12, 2, 4})}, {{"perm", order}});
    };
    const std::string x = model_.input({2, 12, 8});
    const std::string scores = of("MatMul", heads(x, {0, 2, 1, 3}), heads(x, {0, 2, 3, 1}));
    const std::string mixed =
        of("MatMul", model_.node("Softmax", {scores}, {{"axis", softmax_axis}}),
           heads(x, {0, 2, 1, 3}));
    const std::string joined =
        reshape(model_.node("Transpose", {mixed}, {{"perm", Shape{0, 2, 1, 3}}}), {2, 12, 8});
    const std::string y = of("Add", of("Add", x, dense(joined)), model_.weights({12, 8}));
    const std::string z = of("Add", y, dense(of("Relu", dense(layer_norm(y, {})))));
    model_.output(take(z));
    const std::vector<NamedBackend> backends = all_backends();
    expect_matches_reference(model_, backends, tolerance_for(100));
    const Network network = import_model(model_);
    double sum = 0;
    for (const Task& task :
         optimized_schedule(network, *backends[0].backend, random_inputs(network)).tasks)
      sum += task.summary.flops;
    std::destroy_at(&model_);
    std::construct_at(&model_);
    return sum;
  }

  auto slice(int64_t begin, int64_t end, int64_t axis = 1, int64_t step = 1) {
    return [=, this](const std::string& x) {
      return model_.node("Slice", {x, model_.integers({begin}), model_.integers({end}),
                                   model_.integers({axis}), model_.integers({step})});
    };
  }
};

TEST_F(Hoisting, ComputesOnlyTheTokensThatAreReadButAllKeysAndValues) {
  constexpr double layer = 2 * 24 * 8 * 8;
  constexpr double attention = 2 * 24 * 12 * 8;
  const auto for_tokens = [&](double count) {
    return 2 * layer + (4 * layer + 2 * attention) * count / 12;
  };
  const auto last = [&](const std::string& x) {
    return model_.node("Gather", {x, model_.integers({-1})}, {{"axis", 1}});
  };
  EXPECT_EQ(flops(last), for_tokens(1));
  EXPECT_EQ(flops(slice(-9, 6)), for_tokens(3));
  EXPECT_EQ(flops(slice(0, 1), 2), 3 * layer + attention + (3 * layer + attention) / 12);
  EXPECT_EQ(flops(slice(0, 12, 1, 4)), for_tokens(12));
  EXPECT_EQ(flops(slice(0, 2, 2)), for_tokens(12));
  EXPECT_EQ(flops([&](const std::string& x) { return of("Add", slice(0, 1)(x), slice(1, 2)(x)); }),
            for_tokens(12));
}

}  // namespace
}  // namespace infer::test
