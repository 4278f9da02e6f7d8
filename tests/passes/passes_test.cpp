// What the passes leave of the usual patterns. Each case must also match the reference.
#include "passes/fixture.h"
#include "support/dice.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

TEST_F(Passes, AKerasBlockIsOneStep) {
  const std::string weights =
      model_.node("DequantizeLinear",
                  {model_.constant(make_tensor(std::vector<std::uint8_t>(54, 9), {2, 3, 3, 3})),
                   model_.scalar(0.1F)});
  const std::string x =
      batch_norm(model_.node("Conv", {pad(keras_input(3)), weights}, {{"auto_pad", "VALID"}}), 2);
  const std::string y = model_.node("Clip", {x, model_.scalar(0), model_.scalar(6)});
  EXPECT_THAT(steps(model_.node("Identity", {channels_last(y)})), ElementsAre("Conv 3x3 + Relu6"));
}

TEST_F(Passes, APyTorchClassifierTransposesOnlyItsInput) {
  const std::string x = model_.node("GlobalAveragePool", {conv(model_.input({2, 3, 6, 5}), 3, 4)});
  // x.view(x.size(0), -1)
  const std::string batch =
      model_.node("Gather", {model_.node("Shape", {x}), model_.integers({0})});
  const std::string flat = model_.node(
      "Reshape", {x, model_.node("Concat", {batch, model_.integers({-1})}, {{"axis", 0}})});
  EXPECT_THAT(
      steps(batch_norm(model_.node("Gemm", {flat, model_.weights({7, 4})}, {{"transB", 1}}), 7)),
      ElementsAre("Transpose", "Conv 1x1", "GlobalAveragePool 6x5", "Gemm"));
}

TEST_F(Passes, ADenseLayerTakesItsBiasAndActivation) {
  const std::string product = model_.node("MatMul", {model_.input({3, 4}), model_.weights({4, 5})});
  EXPECT_THAT(steps(model_.node("Relu", {model_.node("Add", {model_.weights({5}), product})})),
              ElementsAre("MatMul + Relu"));
}

TEST_F(Passes, AConstantForEachChannelFoldsButOneForEachColumnDoesNot) {
  const std::string x = model_.node("Mul", {conv(keras_input(3), 3, 5), model_.weights({5, 1, 1})});
  EXPECT_THAT(steps(channels_last(model_.node("Add", {x, model_.weights({5})}))),
              ElementsAre("Conv 1x1", "Add"));
}

TEST_F(Passes, SharedWeightsAreNotScaledForTheirOtherReader) {
  const std::string x = keras_input(3);
  const std::string weights = model_.weights({4, 3, 1, 1});
  const std::string sum = model_.node(
      "Add", {batch_norm(model_.node("Conv", {x, weights}), 4), model_.node("Conv", {x, weights})});
  EXPECT_THAT(steps(channels_last(model_.node("Relu", {sum}))),
              ElementsAre("Conv 1x1", "Conv 1x1 + Add + Relu"));
}

TEST_F(Passes, AValueThatIsAlsoAnOutputIsNotFusedAway) {
  const std::string x = conv(keras_input(3), 3, 4);
  model_.output(channels_last(x));
  EXPECT_THAT(steps(channels_last(model_.node("Relu", {batch_norm(x, 4)}))),
              ElementsAre("Conv 1x1", "Mul", "Add + Relu"));
}

TEST_F(Passes, AResidualAfterAnActivationStaysAnAdd) {
  const std::string x = keras_input(3);
  EXPECT_THAT(steps(channels_last(model_.node("Add", {model_.node("Relu", {conv(x, 3, 3)}), x}))),
              ElementsAre("Conv 1x1 + Relu", "Add"));
}

TEST_F(Passes, SwishesAreRecognised) {
  const auto gated = [&](const std::string& x, const std::string& gate) {
    return model_.node("Mul", {model_.node(gate, {x}), x});
  };
  const std::string x = gated(conv(keras_input(3), 3, 4), "Sigmoid");
  EXPECT_THAT(steps(channels_last(gated(conv(x, 4, 4), "HardSigmoid"))),
              ElementsAre("Conv 1x1 + Swish", "Conv 1x1 + HardSwish"));
}

TEST_F(Passes, SqueezeAndExcitationNeedsNoTranspose) {
  const std::string x = conv(keras_input(3), 3, 4);
  const std::string mean = model_.node("ReduceMean", {x}, {{"axes", Shape{2, 3}}});
  const std::string gate = model_.node("Sigmoid", {conv(mean, 4, 4)});
  EXPECT_THAT(steps(channels_last(model_.node("Mul", {gate, x}))), Not(Contains("Transpose")));
}

TEST_F(Passes, NestedConcatenationsAreWrittenInPlace) {
  const std::string x = keras_input(3);
  const std::string inner = concat({conv(x, 3, 5), conv(x, 3, 2)});
  EXPECT_THAT(steps(channels_last(concat({conv(x, 3, 9), inner}))),
              ElementsAre("Conv 1x1", "Conv 1x1", "Conv 1x1"));
}

TEST_F(Passes, AConcatenationCopiesOnlyWhatItMust) {
  const std::string x = keras_input(3);
  const std::string twice = conv(x, 3, 2);
  EXPECT_THAT(steps(channels_last(concat({x, twice, conv(x, 3, 4), twice}))),
              ElementsAre("Conv 1x1", "Conv 1x1", "Concat"));
}

TEST_F(Passes, ADenseBlockCopiesNothing) {
  std::vector<std::string> parts{conv(keras_input(3), 3, 8)};
  for (int64_t channels = 8; channels < 20; channels += 4) {
    parts.push_back(conv(model_.node("Relu", {batch_norm(concat(parts), channels)}), channels, 4));
  }
  EXPECT_THAT(steps(channels_last(concat(parts))), testing::Each(testing::StartsWith("Conv 1x1")));
}

TEST_F(Passes, AChannelShuffleIsOneCopy) {
  const std::string halves = reshape(keras_input(8), {2, 2, 4, 6, 5});
  const std::string swapped = model_.node("Transpose", {halves}, {{"perm", Shape{0, 2, 1, 3, 4}}});
  EXPECT_THAT(steps(channels_last(conv(reshape(swapped, {2, 8, 6, 5}), 8, 3))),
              ElementsAre("Transpose", "Conv 1x1"));
}

TEST_F(Passes, PatchesBecomeTokensWithoutACopy) {
  const std::string tokens = reshape(conv(keras_input(3), 3, 4), {2, 4, 30});
  EXPECT_THAT(steps(model_.node("Transpose", {tokens}, {{"perm", Shape{0, 2, 1}}})),
              ElementsAre("Conv 1x1"));
}

TEST_F(Passes, AnyReshapeBetweenAnyTransposesKeepsItsMeaning) {
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const auto any_shape = [&] {
      Shape shape(dice.between(1, 5), 1);
      for (const int64_t factor : {2, 2, 2, 3, 3}) {
        shape[dice.between(0, std::ssize(shape) - 1)] *= factor;
      }
      return shape;
    };
    Shape shape = any_shape();
    std::string x = model_.input(shape);
    for (int round = 0; round < 3; ++round) {
      Shape order;
      for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        order.insert(order.begin() + dice.between(0, axis), axis);
      }
      shape = any_shape();
      x = reshape(model_.node("Transpose", {x}, {{"perm", order}}), shape);
      if (dice.one_in(3)) x = model_.node("Softmax", {x}, {{"axis", dice.pick({0, -1})}});
    }
    steps(x);
  }
}

TEST_F(Passes, NormalisingAndResizingNeedNoTranspose) {
  std::string x = model_.node("InstanceNormalization",
                              {keras_input(8), model_.weights({8}), model_.weights({8})});
  x = model_.node("LRN", {x}, {{"size", 3}});
  x = model_.node("Resize", {x, "", model_.constant(make_vector<float>({1, 1, 2, 1.5F}))},
                  {{"mode", "linear"}});
  x = model_.node("PRelu", {x, model_.weights({8, 1, 1})});
  x = model_.node("DepthToSpace", {x}, {{"blocksize", 2}});
  x = model_.node("Gather", {x, model_.integers({1, 0, 1})}, {{"axis", 1}});
  x = model_.node("Softmax", {x}, {{"axis", 1}});
  x = model_.node("ReduceMax", {x}, {{"axes", Shape{2}}});
  EXPECT_THAT(steps(channels_last(x)), Not(Contains("Transpose")));
}

TEST_F(Passes, ZerosFoldIntoPoolsWhereTheyChangeNothing) {
  const std::string x = pool("AveragePool", pad(keras_input(3)));
  EXPECT_THAT(steps(channels_last(pool("MaxPool", pad(model_.node("Relu", {x}))))),
              ElementsAre("AveragePool 2x2", "Relu", "MaxPool 2x2"));
}

TEST_F(Passes, OtherPaddingStays) {
  const std::string x = pool("MaxPool", pad(keras_input(3)));
  EXPECT_THAT(steps(channels_last(conv(pad(x, 1), 3, 2))),
              ElementsAre("Pad", "MaxPool 2x2", "Pad", "Conv 1x1"));
}

TEST_F(Passes, OutputsThatAreInputsConstantsOrRepeatsAreCopied) {
  const std::string x = model_.input({2, 3});
  const std::string y = model_.node("Relu", {x});
  for (const std::string& output : {x, y, model_.weights({2})}) model_.output(output);
  EXPECT_THAT(steps(model_.node("Flatten", {y}, {{"axis", 0}})),
              ElementsAre("Relu", "Identity", "Identity", "Identity"));
}

}  // namespace
}  // namespace infer::test
