// The integer kernels against the plain evaluation of the file's own nodes. Unless a test gives an
// error, every bit must agree.
#include <gmock/gmock.h>

#include <cmath>

#include "cpu/case.h"
#include "cpu/integer_case.h"
#include "support/random_quantized_graph.h"

namespace infer::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::Not;

/// Below, at or above a word, a vector or a panel of some instruction set.
int64_t edgy_channels(Dice& dice) {
  return dice.pick({4, 4, 8, 8, 16, 16, 32, 48, 64}) + dice.pick({-2, -1, 0, 0, 0, 1});
}

/// Any way for a layer to end: in floats or bytes, with an activation before a rounding or after
/// it.
Map ended(IntegerCase& c, const Map& sums) {
  const Map y = c.activated(c.dice.one_in(3) ? c.rounded(sums) : sums);
  return c.dice.one_in(4) ? y : c.rounded(y);
}

/// An input, and attributes for a window of `kernel` that fits it.
std::pair<Map, Attributes> windowed_input(IntegerCase& c, int64_t channels, const Shape& kernel) {
  const auto stride = [&] { return c.dice.pick<int64_t>({1, 1, 2, 3}); };
  const Shape dilations{c.dice.pick({1, 1, 1, 2}), c.dice.pick({1, 1, 1, 3})};
  const auto pad = [&](int axis) {
    return c.dice.between(0, kernel[axis] / 2 + (c.dice.one_in(5) ? 3 : 0));
  };
  const auto extent = [&](int axis, int64_t spare) {
    return (kernel[axis] - 1) * dilations[axis] + c.dice.between(1, spare);
  };
  return {c.input({c.dice.between(1, 2), channels, extent(0, 5), extent(1, 18)}),
          {{"strides", Shape{stride(), stride()}},
           {"dilations", dilations},
           {"pads", Shape{pad(0), pad(1), pad(0), pad(1)}}}};
}

Map same_conv(IntegerCase& c, const Map& x, int64_t outputs, int64_t side, int64_t groups = 1) {
  return c.conv(x, outputs, {side, side}, {{"auto_pad", "SAME_UPPER"}}, groups);
}

TEST(Integers, PointwiseLayersAroundEveryTile) {
  int64_t cases = 0;
  for_each_case<IntegerCase>(100, [&](IntegerCase& c) {
    const Map x = c.input({1, edgy_channels(c.dice), 1, 1 + cases++ % 25});
    const int64_t outputs = c.dice.one_in(8) ? c.dice.pick({1, 97}) : edgy_channels(c.dice);
    EXPECT_THAT(c.check_integers(ended(c, c.conv(x, outputs))), Contains("dense"));
  });
}

TEST(Integers, WindowsWithPaddingStridesDilationAndGroups) {
  for_each_case<IntegerCase>(100, [](IntegerCase& c) {
    const Shape kernel{c.dice.between(1, 3), c.dice.between(1, 4)};
    const int64_t groups = c.dice.pick({1, 1, 2, 3});
    const int64_t inputs = groups > 1 ? c.dice.between(2, 9) : c.dice.between(5, 20);
    const auto [x, window] = windowed_input(c, groups * inputs, kernel);
    const int64_t outputs = groups > 1 ? groups * c.dice.between(1, 17) : edgy_channels(c.dice);
    EXPECT_THAT(c.check_integers(ended(c, c.conv(x, outputs, kernel, window, groups))),
                Contains("dense"));
  });
}

TEST(Integers, DepthwiseLayers) {
  for_each_case<IntegerCase>(80, [](IntegerCase& c) {
    const Shape kernel{c.dice.between(1, 5), c.dice.pick({1, 2, 3, 3, 3, 5, 5, 7})};
    const auto [x, window] = windowed_input(c, edgy_channels(c.dice), kernel);
    EXPECT_THAT(c.check_integers(ended(c, c.conv(x, x.channels, kernel, window, x.channels))),
                Contains("depthwise"));
  });
}

TEST(Integers, DepthwiseLayersWithSeveralOutputsForEachChannel) {
  for_each_case<IntegerCase>(8, [](IntegerCase& c) {
    const auto [x, window] = windowed_input(c, c.dice.between(2, 9), {3, 3});
    const Map y = c.conv(x, x.channels * c.dice.between(2, 3), {3, 3}, window, x.channels);
    EXPECT_THAT(c.check_integers(ended(c, y)), Contains("dense"));
  });
}

TEST(Integers, FirstLayers) {
  for_each_case<IntegerCase>(40, [](IntegerCase& c) {
    const Shape kernel{c.dice.between(2, 7), c.dice.between(1, 7)};
    const auto pad = [&](int axis) { return c.dice.between(0, kernel[axis] - 1); };
    const Map x = c.input(
        {c.dice.between(1, 2), c.dice.between(1, 4), c.dice.between(7, 20), c.dice.between(7, 14)});
    const Attributes window{{"strides", Shape{c.dice.between(1, 3), c.dice.between(1, 3)}},
                            {"pads", Shape{pad(0), pad(1), pad(0), pad(1)}}};
    EXPECT_THAT(c.check_integers(ended(c, c.conv(x, c.dice.between(2, 34), kernel, window))),
                Contains("picture"));
  });
}

TEST(Integers, InvertedResidualsInBands) {
  for_each_case<IntegerCase>(60, [](IntegerCase& c) {
    const bool large = c.dice.one_in(15);  // Several bands for one thread.
    const auto extent = [&] { return large ? c.dice.between(36, 40) : c.dice.between(1, 14); };
    const Map x =
        c.input({large ? 1 : c.dice.between(1, 2), c.dice.between(2, 9), extent(), extent()});
    const int64_t channels = large ? 68 : edgy_channels(c.dice);
    const int64_t first_side = x.channels <= 4 && c.dice.one_in(2) ? 3 : 1;
    const auto requantized = [&](const Map& sums) {
      return c.dice.one_in(4) ? c.apply("Relu", c.rounded(sums)) : c.rounded(c.activated(sums));
    };
    const Map wide = requantized(same_conv(c, x, channels, first_side));
    const int64_t side = c.dice.pick({2, 3, 3, 5});
    const int64_t stride = large ? 1 : c.dice.between(1, 2);
    Map y = c.conv(wide, channels, {side, side},
                   {{"auto_pad", "SAME_LOWER"}, {"strides", Shape{stride, stride}}}, channels);
    if (!c.dice.one_in(4)) {
      y = c.conv(requantized(y), x.channels);
      if (stride == 1) y = c.apply("Add", c.dice.one_in(2) ? c.rounded(y) : y, {x.name});
    }
    EXPECT_THAT(c.check_integers(ended(c, y)),
                AllOf(Contains("bands"), Not(Contains("depthwise"))));
  });
}

TEST(Integers, FullyConnectedLayers) {
  for_each_case<IntegerCase>(60, [](IntegerCase& c) {
    const int64_t rows = c.dice.pick({1, 1, 1, 2, 9});
    const int64_t depth = edgy_channels(c.dice);
    const int64_t columns = c.dice.pick({1, 10, 23, 48, 64, 65, 96, 97, 200});
    Map y{"", columns};
    if (c.dice.one_in(2)) {
      const int64_t transposed = c.dice.between(0, 1);
      const std::string weights =
          transposed == 1 ? c.weights({columns, depth}) : c.weights({depth, columns}, 1);
      y = c.apply("Gemm", c.input({rows, depth}), {weights, c.bias(columns)},
                  {{"transB", transposed}});
    } else {
      const Map x = c.input(c.dice.one_in(2) ? Shape{rows, depth} : Shape{2, rows, depth});
      y = c.apply("MatMul", x, {c.weights({depth, columns}, 1)});
      if (c.dice.one_in(2)) y = c.apply("Add", y, {c.bias(columns)});
    }
    EXPECT_THAT(c.check_integers(ended(c, y)), Contains("dense"));
  });
}

TEST(Integers, ALayerBeforeASoftmaxIsNoAttention) {
  IntegerCase c(0);
  const Map scores = c.apply("MatMul", c.input({8, 16}), {c.weights({16, 12}, 1)});
  c.model.output(c.apply("MatMul", c.apply("Softmax", scores), {c.model.weights({12, 5})}).name);
  c.check(1e-5);
}

TEST(Integers, ResidualsOfBytesAndOfFloats) {
  for_each_case<IntegerCase>(100, [](IntegerCase& c) {
    const int64_t channels = edgy_channels(c.dice);
    const Shape shape{c.dice.between(1, 2), channels, c.dice.between(1, 3), c.dice.between(1, 9)};
    const Map x = c.input(shape);
    const Map other = c.conv(x, channels);
    const Map residual = c.dice.pick<Map>({x, other, c.rounded(other)});
    Map y = same_conv(c, x, channels, c.dice.pick({1, 3}), c.dice.pick<int64_t>({1, 1, channels}));
    if (c.dice.one_in(2)) y = c.rounded(y);
    y = c.dice.one_in(2) ? c.apply("Add", y, {residual.name}) : c.apply("Add", residual, {y.name});
    c.check_integers(ended(c, y));
  });
}

/// A rounding, then a batch norm whose arithmetic is exact in floats.
Map normalized(IntegerCase& c, const Map& sums) {
  const auto each = [&](std::initializer_list<float> choices) {
    std::vector<float> values(sums.channels);
    for (float& value : values) value = c.dice.pick(choices);
    return c.model.constant(make_vector(values));
  };
  return c.apply(
      "BatchNormalization", c.rounded(sums),
      {each({-1, 0.5F, 0.75F, 2}), each({-0.25F, 0, 1}), each({0, 0.125F}), each({1, 4})},
      {{"epsilon", 0.0F}});
}

TEST(Integers, ABatchNormBetweenRoundingsJoinsTheLayerBeforeIt) {
  for_each_case<IntegerCase>(60, [](IntegerCase& c) {
    const int64_t channels = std::max<int64_t>(8, edgy_channels(c.dice));
    const Map x = c.input({c.dice.between(1, 2), channels, 3, c.dice.between(1, 9)});
    Map y = normalized(
        c, same_conv(c, x, channels, c.dice.pick({1, 3}), c.dice.pick<int64_t>({1, 1, channels})));
    if (c.dice.one_in(2)) y = c.apply("Add", c.dice.one_in(2) ? c.rounded(y) : y, {x.name});
    c.model.output(ended(c, y).name);
    for (const Plan& plan : c.check()) {
      EXPECT_EQ(std::ranges::count_if(plan.steps, [](const auto& s) { return s.flops > 0; }), 1);
    }
  });
}

TEST(Integers, AnInvertedResidualWithBatchNormsIsStillOneStep) {
  for_each_case<IntegerCase>(8, [](IntegerCase& c) {
    const Map x = c.input({1, 9, c.dice.between(3, 14), c.dice.between(3, 14)});
    const Map wide = c.rounded(normalized(c, c.conv(x, 70)));
    const Map filtered = c.rounded(normalized(c, same_conv(c, wide, 70, 3, 70)));
    const Map y = c.apply("Add", c.rounded(normalized(c, c.conv(filtered, 9))), {x.name});
    EXPECT_THAT(c.check_integers(c.rounded(y)),
                AllOf(Contains("bands"), Not(Contains("depthwise"))));
  });
}

TEST(Integers, WinogradInInt16IsExact) {
  if (sets_with_exact_winograd().empty()) GTEST_SKIP() << "no products of int16";
  for_each_case<IntegerCase>(40, [](IntegerCase& c) {
    c.sets = sets_with_exact_winograd();
    const Shape shape{c.dice.between(1, 2), c.dice.pick({32, 64}), c.dice.between(3, 7),
                      c.dice.between(3, 9)};
    if (c.dice.one_in(4)) {
      c.weight_pattern = c.dice.pick<Shape>({{127}, {-128}, {127, -128}});
      c.inputs = {make_tensor(std::vector(element_count(shape), 1e9F), shape)};
    }
    const Map x = c.input(shape);
    const auto pad = [&] { return c.dice.between(0, 2); };
    const bool has_residual = c.dice.one_in(3);
    Map y = has_residual ? same_conv(c, x, x.channels, 3)
                         : c.conv(x, c.dice.pick({16, 48, 80}), {3, 3},
                                  {{"pads", Shape{pad(), pad(), pad(), pad()}}});
    if (c.dice.one_in(3)) y = normalized(c, y);
    if (has_residual) y = c.apply("Add", y, {x.name});
    EXPECT_THAT(c.check_integers(ended(c, y)), Contains("winograd2x2"));
  });
}

// Two products of 255 and 127 overflow the 16 bits in which AVX2 adds them. The sums stay floats,
// so no rounding hides an error.
TEST(Integers, InputsAndWeightsAtTheEndsOfTheirRanges) {
  const std::vector<int64_t> patterns[] = {{127},    {-128},     {127, -128},           {64, 64},
                                           {64, 65}, {-65, -64}, {127, 127, 0, 1, -128}};
  std::size_t cases = 0;
  for_each_case<IntegerCase>(70, [&](IntegerCase& c) {
    c.weight_pattern = patterns[cases++ % std::size(patterns)];
    const Shape shape{1, c.dice.pick({3, 8, 13, 32}), 4, c.dice.between(1, 11)};
    c.inputs = {c.values(shape)};
    const bool all_highest = c.dice.one_in(2);
    for (float& x : c.inputs[0].mutable_values<float>()) x = all_highest || x > 0 ? 1e9F : -1e9F;
    const Map x = c.rounded(c.float_input(shape), {1.0F / 64, c.dice.pick({0, 0, 128, 255})});
    const int64_t groups = c.dice.one_in(5) ? x.channels : 1;
    const int64_t outputs = groups > 1 ? groups : edgy_channels(c.dice);
    c.check_integers(same_conv(c, x, outputs, c.dice.pick({1, 3}), groups));
  });
}

TEST(Integers, ASumThatCouldOverflowStaysInFloats) {
  for (const auto& [depth, level, type] :
       {std::tuple{1 << 16, 255.0F, "int8"}, {1 << 17, 192.0F, "fp32"}}) {
    IntegerCase c(0);
    c.weight_pattern = {-128};
    c.inputs = {make_tensor(std::vector(depth, level), {1, depth})};
    const Map x = c.rounded(c.float_input({1, depth}), {1, 0});
    c.model.output(c.apply("MatMul", x, {c.weights({depth, 2}, 1)}).name);
    for (const Plan& plan : c.check()) EXPECT_EQ(plan.steps.back().type, type);
  }
}

TEST(Integers, SumsFarBeyondTheOutputsRangeSaturate) {
  for_each_case<IntegerCase>(20, [](IntegerCase& c) {
    const Map x = c.input({1, edgy_channels(c.dice), 2, 9});
    const Map y = same_conv(c, x, x.channels, 3, c.dice.pick<int64_t>({1, x.channels}));
    c.check_integers(c.rounded(c.activated(y), {0x1p-40F, c.any_quantization().zero}));
  });
}

TEST(Integers, MaximaAndAveragesOfAPowerOfTwo) {
  for_each_case<IntegerCase>(80, [](IntegerCase& c) {
    const bool max = c.dice.one_in(2);
    const int64_t side = max ? c.dice.between(2, 3) : c.dice.pick({2, 4});
    const auto pad = [&] { return c.dice.between(0, side - 1); };
    const Quantization quantization = c.any_quantization();
    const Map x = c.rounded(c.float_input({c.dice.between(1, 2), edgy_channels(c.dice),
                                           c.dice.between(4, 7), c.dice.between(4, 7)}),
                            quantization);
    const Attributes window{
        {"kernel_shape", Shape{side, side}},
        {"strides", Shape{c.dice.between(1, 2), c.dice.between(1, 2)}},
        {"pads", Shape{pad(), pad(), pad(), pad()}},
        {max ? "ceil_mode" : "count_include_pad", max ? c.dice.between(0, 1) : 1}};
    const Map y = c.apply(max ? "MaxPool" : "AveragePool", x, {}, window);
    c.model.output(c.dice.pick<Map>({y, c.rounded(y), c.rounded(y, quantization)}).name);
    for (const Plan& plan : c.check()) {
      EXPECT_THAT(plan.steps,
                  Contains(AllOf(Field(&Plan::Step::kernel, testing::StartsWith("pool")),
                                 Field(&Plan::Step::type, "int8"))));
    }
  });
}

TEST(Integers, OtherAveragesAreWithinALevel) {
  for_each_case<IntegerCase>(30, [](IntegerCase& c) {
    const Map x = c.input({2, edgy_channels(c.dice), c.dice.between(3, 7), c.dice.between(3, 7)});
    const Map y = c.dice.one_in(2) ? c.apply("GlobalAveragePool", x)
                                   : c.apply("AveragePool", x, {},
                                             {{"kernel_shape", Shape{3, 3}},
                                              {"pads", Shape{1, 1, 1, 1}},
                                              {"count_include_pad", c.dice.between(0, 1)}});
    const Quantization quantization = c.any_quantization();
    EXPECT_THAT(c.check_integers(c.rounded(y, quantization), 1.001 * quantization.scale),
                Contains("pool"));
  });
}

TEST(Integers, LayersAndPoolsWriteAndReadInsideAConcatenation) {
  for_each_case<IntegerCase>(40, [](IntegerCase& c) {
    const Map x = c.input({c.dice.between(1, 2), edgy_channels(c.dice), 3, c.dice.between(1, 9)});
    const Quantization quantization = c.any_quantization();
    const Map first = c.rounded(c.conv(x, c.dice.between(2, 20)), quantization);
    const Map second = c.apply("Add",
                               same_conv(c, first, first.channels, c.dice.pick({1, 3}),
                                         c.dice.pick<int64_t>({1, first.channels})),
                               {first.name});
    const Map pooled =
        c.apply("MaxPool", x, {}, {{"kernel_shape", Shape{2, 2}}, {"auto_pad", "SAME_UPPER"}});
    const Map joined = c.rounded(
        c.concat({c.rounded(pooled, quantization), first, c.rounded(second, quantization)}),
        quantization);
    EXPECT_THAT(c.check_integers(ended(c, c.conv(joined, 7))), Not(Contains("copy")));
  });
}

TEST(Integers, ConcatenationsAndSlicesCopyBytes) {
  for_each_case<IntegerCase>(20, [](IntegerCase& c) {
    const int64_t side = c.dice.pick({1, 3, 30});
    const Map x = c.rounded(c.conv(c.input({2, 5, side, side}), c.dice.between(6, 40)));
    const int64_t cut = c.dice.between(2, x.channels - 2);
    const Map tail{
        c.apply("Slice", x,
                {c.model.integers({cut}), c.model.integers({x.channels}), c.model.integers({1})})
            .name,
        x.channels - cut};
    const Map joined = c.rounded(c.concat({tail, x, c.rounded(tail)}));
    EXPECT_THAT(c.check_integers(c.conv(joined, 3)), Contains("copy"));
  });
}

TEST(Integers, TablesHoldEveryLevelOfAnyFunction) {
  for_each_case<IntegerCase>(30, [](IntegerCase& c) {
    c.has_any_scales = true;
    const Quantization quantization = c.any_quantization();
    std::vector<float> levels(c.dice.between(256, 330));
    for (int i = 0; i < std::ssize(levels); ++i) {
      levels[i] = static_cast<float>(i % 256 - quantization.zero) * quantization.scale;
    }
    c.inputs = {make_tensor(levels, {1, std::ssize(levels)})};
    const Map x = c.rounded(c.float_input(c.inputs[0].shape()), quantization);
    Map y = c.apply(c.dice.pick({"Sigmoid", "Tanh", "HardSwish", "Softplus", "Erf"}), x);
    if (c.dice.one_in(2)) y = c.apply("Sub", c.rounded(y), {x.name});
    EXPECT_THAT(c.check_integers(c.rounded(y)),
                testing::ElementsAre("convert", "table", "convert"));
  });
}

TEST(Integers, ALayerWithAnyScalesAndActivationIsWithinALevel) {
  for_each_case<IntegerCase>(60, [](IntegerCase& c) {
    c.has_any_scales = true;
    const Map x = c.input({1, edgy_channels(c.dice), 4, c.dice.between(1, 12)});
    Map y = same_conv(c, x, x.channels, c.dice.pick({1, 3}), c.dice.pick<int64_t>({1, x.channels}));
    if (c.dice.one_in(2)) y = c.apply("Add", y, {x.name});
    y = c.apply(c.dice.pick({"Identity", "Relu", "HardSwish", "Sigmoid", "Tanh"}), y);
    const Quantization quantization = c.any_quantization();
    c.check_integers(c.rounded(y, quantization), 1.001 * quantization.scale);
  });
}

constexpr int64_t large_side = 144;  // Six maps of eight floats a pixel outgrow the cache.

TEST(Integers, ALargeBatchRunsInRounds) {
  IntegerCase c(0);
  const Shape shape{6, 8, large_side, large_side};
  const Map x = c.input(shape);
  const Map gate = c.rounded(c.apply("Tanh", c.rounded(c.conv(x, 2))));
  const Map joined = c.rounded(c.concat({gate, x}));
  c.model.output(c.apply("MaxPool", joined, {}, {{"kernel_shape", Shape{1, 2}}}).name);
  for (const Plan& plan : c.check()) {
    EXPECT_LT(plan.arena_bytes, element_count(shape) * sizeof(float));
  }
}

TEST(Integers, EachImageOfALargeBatchGetsItsOwnPartOfARoundedConstant) {
  IntegerCase c(0);
  const Map x = c.input({6, 8, large_side, large_side});
  const Map constant{c.model.constant(c.values({6, 1, large_side, large_side})), 1};
  EXPECT_THAT(c.check_integers(c.conv(c.rounded(c.concat({constant, x})), 1)), Contains("copy"));
}

TEST(Integers, RandomGraphs) {
  const std::vector<NamedBackend> backends = all_backends();
  int64_t integer_layers = 0;
  int64_t float_layers = 0;
  for_each_case<IntegerCase>(120, [&](IntegerCase& c) {
    grow_random_graph(c);
    const std::vector<Plan> plans = c.check();
    for (const Plan::Step& step : plans[0].steps) {
      if (step.flops > 0) ++(step.type == "int8" ? integer_layers : float_layers);
    }
    // Some of these back ends run the same file in floats.
    const Network network = import_model(c.model);
    expect_outputs(network, c.inputs, reference_outputs(network, c.inputs), backends, 0);
  });
  EXPECT_GT(integer_layers, float_layers);
  EXPECT_GT(float_layers, 0);
}

}  // namespace
}  // namespace infer::test
