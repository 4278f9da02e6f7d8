// What the passes make of QDQ graphs for a back end with integer kernels. Each case must also match
// the reference exactly.
#include <gmock/gmock.h>

#include "cpu/integer_case.h"

namespace infer::test {
namespace {

using Steps = std::vector<std::string>;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;

constexpr Quantization fine{1.0F / 64, 100};
constexpr Quantization coarse{1.0F / 16, 128};

/// Maps have one pixel, so nothing is transposed.
class QuantizedPasses : public testing::Test, protected IntegerCase {
 protected:
  QuantizedPasses() : IntegerCase(0) {}

  /// Makes `y` an output. Returns "operation: type" for each step that is no conversion of the
  /// input or to the output.
  Steps steps(const Map& y) {
    model.output(y.name);
    const Plan plan = check().back();
    Steps all;
    for (const Plan::Step& step : plan.steps) all.push_back(step.operation + ": " + step.type);
    if (all.front() == "Convert: int8") all.erase(all.begin());
    if (all.back() == "Convert: int8") all.pop_back();
    return all;
  }

  Map add(const Map& a, const Map& b) { return apply("Add", a, {b.name}); }
  Map pool(const std::string& op, const Map& map) {
    return apply(op, map, {}, {{"kernel_shape", Shape{1, 1}}});
  }

  const Map x = rounded(float_input({3, 8, 1, 1}), fine);
};

TEST_F(QuantizedPasses, ALayerTakesItsActivationAndItsRounding) {
  const Map y = rounded(apply("LeakyRelu", conv(x, 8), {}, {{"alpha", 0.5F}}));
  EXPECT_THAT(steps(rounded(clip(conv(y, 8), 0, 6))),
              ElementsAre("Conv 1x1 + LeakyRelu: int8", "Conv 1x1 + Relu6: int8"));
}

TEST_F(QuantizedPasses, AClipBetweenTwoRoundingsJoinsTheLayer) {
  EXPECT_THAT(steps(rounded(clip(rounded(conv(x, 8), coarse), 0, 6), fine)),
              ElementsAre("Conv 1x1 + Relu6: int8"));
}

TEST_F(QuantizedPasses, AClipBeforeTwoRoundingsJoinsItToo) {
  EXPECT_THAT(steps(rounded(rounded(clip(conv(x, 8), -0.7F, 1.1F), coarse), fine)),
              ElementsAre("Conv 1x1 + Clip: int8"));
}

TEST_F(QuantizedPasses, AReluAfterARoundingKeepsTheQuantization) {
  EXPECT_THAT(steps(conv(apply("Relu", rounded(conv(x, 8), coarse)), 8)),
              ElementsAre("Conv 1x1 + Relu: int8", "Conv 1x1: int8"));
}

TEST_F(QuantizedPasses, AResidualJoinsALayerThroughARounding) {
  const Map y = rounded(apply("Relu", add(x, rounded(conv(x, 8), coarse))));
  EXPECT_THAT(steps(rounded(add(conv(y, 8), y))),
              ElementsAre("Conv 1x1 + Add + Relu: int8", "Conv 1x1 + Add: int8"));
}

TEST_F(QuantizedPasses, ARoundingThatTwoNodesReadStaysBeforeTheSum) {
  const Map y = rounded(conv(x, 8), coarse);
  model.output(y.name);
  EXPECT_THAT(steps(add(y, x)), AllOf(Contains("Conv 1x1: int8"), Contains("Add: fp32")));
}

TEST_F(QuantizedPasses, PaddingAndItsRoundingFoldIntoTheWindow) {
  const Map y = rounded(conv(x, 8), fine);
  const Map padded = rounded(apply("Pad", y, {model.integers({0, 0, 1, 1, 0, 0, 1, 1})}), fine);
  EXPECT_THAT(steps(conv(padded, 8, {3, 3})), ElementsAre("Conv 1x1: int8", "Conv 3x3: int8"));
}

TEST_F(QuantizedPasses, AnElementwiseChainIsOneTable) {
  const Map gate = rounded(apply("HardSigmoid", x, {}, {{"alpha", 0.25F}}));
  const Map shifted = apply("Add", apply("Mul", x, {gate.name}), {model.scalar(0.5F)});
  EXPECT_THAT(steps(rounded(shifted)), ElementsAre("Lookup: int8"));
}

TEST_F(QuantizedPasses, AProductOfTwoMapsIsNoTable) {
  EXPECT_THAT(steps(rounded(apply("Mul", x, {rounded(conv(x, 8)).name}))), Contains("Mul: fp32"));
}

TEST_F(QuantizedPasses, ProducersRoundStraightIntoAConcatenation) {
  const Map inner = concat({conv(x, 5), pool("AveragePool", x)});
  const Map joined = rounded(concat({inner, apply("Relu", conv(x, 3))}), coarse);
  EXPECT_THAT(steps(conv(joined, 8)), ElementsAre("Conv 1x1: int8", "AveragePool 1x1: int8",
                                                  "Conv 1x1 + Relu: int8", "Conv 1x1: int8"));
}

TEST_F(QuantizedPasses, BytesPassThroughPoolsAndReshapes) {
  const Map flat = apply("Flatten", rounded(pool("MaxPool", x), fine));
  EXPECT_THAT(steps(apply("MatMul", flat, {weights({8, 5}, 1)})),
              ElementsAre("MaxPool 1x1: int8", "MatMul: int8"));
}

TEST_F(QuantizedPasses, WeightsWithAZeroPointStayFloats) {
  weight_zero = -5;
  EXPECT_THAT(steps(rounded(conv(x, 8))), Contains("Conv 1x1: fp32"));
}

TEST_F(QuantizedPasses, ALayerWhoseInputIsNotQuantizedStaysFloats) {
  const Map y = concat({x, rounded(conv(x, 8), coarse)});
  EXPECT_THAT(steps(conv(y, 8)), AllOf(Contains("Conv 1x1: int8"), Contains("Conv 1x1: fp32")));
}

TEST_F(QuantizedPasses, ScalesAlongTheInputsStayFloats) {
  const std::string levels = model.constant(make_tensor(std::vector<std::int8_t>(64, 77), {8, 8}));
  const std::string scales = model.constant(make_vector<float>({1, 2, 4, 8, 1, 1, 2, 0.5F}));
  const std::string matrix = model.node("DequantizeLinear", {levels, scales}, {{"axis", 0}});
  EXPECT_THAT(steps(apply("MatMul", apply("Flatten", x), {matrix})), Contains("MatMul: fp32"));
}

TEST_F(QuantizedPasses, ProductsThatAreNoLayerStayFloats) {
  const Map flat = apply("Flatten", x);
  model.output(apply("Gemm", flat, {weights({8, 5}, 1)}, {{"alpha", 2.0F}}).name);
  model.output(apply("Gemm", flat, {weights({3, 5}, 1)}, {{"transA", 1}}).name);
  model.output(apply("Gemm", flat, {weights({8, 5}, 1), model.constant(values({3, 5}))}).name);
  model.output(apply("MatMul", flat, {weights({8}, 0)}).name);
  EXPECT_THAT(steps(apply("MatMul", flat, {weights({2, 8, 5}, 2)})),
              AllOf(Contains("Gemm: fp32").Times(3), Contains("MatMul: fp32").Times(2)));
}

TEST_F(QuantizedPasses, AWindowTakesBytesUnlessItNeedsThreeAxes) {
  const auto layer = [&](const Shape& shape, const Shape& kernel) {
    return conv({apply("Reshape", x, {model.integers(shape)}).name, 2}, 5, kernel);
  };
  model.output(layer({3, 2, 4}, {3}).name);
  model.output(layer({3, 2, 2, 1, 2}, {2, 1, 1}).name);
  EXPECT_THAT(
      steps(layer({1, 2, 2, 2, 3}, {2, 1, 2})),
      AllOf(Contains("Conv 1x3: int8"), Contains("Conv 2x1: int8"), Contains("Conv 2x1x2: fp32")));
}

TEST_F(QuantizedPasses, ScalesAfterALayerDoNotDisturbItsIntegers) {
  const Map scaled =
      apply("Mul", conv(x, 2), {model.constant(make_tensor<float>({2, -0.5F}, {2, 1, 1}))});
  const std::string ones = model.constant(make_vector<float>({1, 1}));
  const Map normalised =
      apply("BatchNormalization", conv(x, 2), {ones, ones, ones, ones}, {{"epsilon", 3.0F}});
  EXPECT_THAT(steps(rounded(add(scaled, normalised))),
              ElementsAre("Conv 1x1: int8", "Conv 1x1 + Add: int8"));
}

TEST_F(QuantizedPasses, TwoLayersMayShareWeights) {
  const std::string shared = weights({8, 8, 1, 1});
  const Map y = rounded(apply("Conv", x, {shared}), coarse);
  EXPECT_THAT(steps(apply("Conv", y, {shared})),
              Contains(testing::StartsWith("Conv 1x1")).Times(2));
}

TEST_F(QuantizedPasses, BytesFromTheCallerAndForTheCallerAreTakenAsTheyAre) {
  const std::vector parameters{model.scalar(0.125F),
                               model.constant(make_tensor<std::int8_t>({-3}, {}))};
  inputs = {values({3, 8, 1, 1}), make_tensor<std::int8_t>({-128, 127, 0, 5}, {1, 4, 1, 1})};
  const Map given =
      apply("DequantizeLinear", {model.input({1, 4, 1, 1}, DataType::int8), 4}, parameters);
  model.output(apply("QuantizeLinear", conv(given, 8), parameters).name, DataType::int8);
  EXPECT_THAT(steps(x), Contains("Conv 1x1: int8"));
}

}  // namespace
}  // namespace infer::test
