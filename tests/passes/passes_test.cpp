// What the passes leave of the usual patterns. Each case must also match the reference.
#include <gmock/gmock.h>

#include "support/harness.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

class Passes : public testing::Test {
 protected:
  /// A channels-last input turned channels-first, as Keras exports begin.
  std::string keras_input(int64_t channels) {
    return model_.node("Transpose", {model_.input({2, 6, 5, channels})},
                       {{"perm", Shape{0, 3, 1, 2}}});
  }
  std::string channels_last(const std::string& x) {
    return model_.node("Transpose", {x}, {{"perm", Shape{0, 2, 3, 1}}});
  }
  std::string conv(const std::string& x, int64_t inputs, int64_t outputs, int64_t side = 1) {
    return model_.node("Conv", {x, model_.weights({outputs, inputs, side, side})});
  }
  std::string batch_norm(const std::string& x, int64_t channels) {
    return model_.node("BatchNormalization",
                       {x, model_.weights({channels}), model_.weights({channels}),
                        model_.weights({channels}), model_.weights({channels}, 0.5F, 2)});
  }
  std::string concat(const std::vector<std::string>& parts) {
    return model_.node("Concat", parts, {{"axis", 1}});
  }
  std::string pad(const std::string& x, float value = 0) {
    return model_.node("Pad", {x, model_.integers({0, 0, 0, 1, 0, 0, 1, 1}), model_.scalar(value)});
  }
  std::string pool(const std::string& op, const std::string& x) {
    return model_.node(op, {x}, {{"kernel_shape", Shape{2, 2}}});
  }

  /// Makes `output` an output, and returns the operations of the plan.
  std::vector<std::string> steps(const std::string& output) {
    model_.output(output);
    const std::vector<NamedBackend> backends = all_backends();
    expect_matches_reference(model_, backends, tolerance_for(100));
    const Network network = import_model(model_);
    std::vector<std::string> operations;
    for (const Task& task :
         optimized_schedule(network, *backends[0].backend, random_inputs(network)).tasks) {
      operations.push_back(task.summary.operation);
    }
    return operations;
  }

  ModelBuilder model_;
};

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
