// Values worked out by hand, for the corners that ONNX's own cases leave out.
#include <limits>

#include "support/errors.h"
#include "support/harness.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

Tensor evaluate_node(const std::string& op, const std::vector<Tensor>& inputs,
                     const Attributes& attributes = {}, int opset = 19) {
  ModelBuilder model(opset);
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const Tensor& input : inputs) names.push_back(model.constant(input));
  model.output(model.node(op, names, attributes));
  return reference_outputs(import_model(model), {})[0];
}

template <typename T = float>
std::vector<T> elements(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

Tensor row(const std::vector<float>& values) {
  return make_tensor(values, {1, 1, std::ssize(values)});
}

TEST(Conv, SamePaddingPutsTheOddZeroOnItsSide) {
  const auto same = [](const std::string& mode) {
    return elements(evaluate_node("Conv", {row({1, 2, 3, 4}), row({100, 10, 1})},
                                  {{"auto_pad", mode}, {"strides", Shape{2}}}));
  };
  EXPECT_THAT(same("SAME_UPPER"), ElementsAre(123, 340));
  EXPECT_THAT(same("SAME_LOWER"), ElementsAre(12, 234));
}

TEST(Conv, GroupsAndDilations) {
  const Tensor x = make_tensor<float>({1, 2, 3, 4, 5, 6}, {1, 2, 3});
  const Tensor weights = make_tensor<float>({10, 1, 100, 1}, {2, 1, 2});
  EXPECT_THAT(
      elements(evaluate_node("Conv", {x, weights}, {{"group", 2}, {"dilations", Shape{2}}})),
      ElementsAre(13, 406));
}

TEST(AveragePool, CeilModeCountsThePaddingButNothingBeyondIt) {
  const Attributes attributes{{"kernel_shape", Shape{3}},
                              {"strides", Shape{2}},
                              {"pads", Shape{1, 1}},
                              {"ceil_mode", 1},
                              {"count_include_pad", 1}};
  EXPECT_THAT(elements(evaluate_node("AveragePool", {row({3, 6, 9, 12})}, attributes)),
              ElementsAre(3, 9, 6));
}

TEST(MaxPool, CeilModeAddsNoWindowThatStartsBeyondTheInput) {
  const Attributes attributes{{"kernel_shape", Shape{1}}, {"strides", Shape{2}}, {"ceil_mode", 1}};
  EXPECT_THAT(elements(evaluate_node("MaxPool", {row({-1, -2})}, attributes)), ElementsAre(-1));
}

TEST(Softmax, SpansAllTrailingAxesBeforeOpset13) {
  const Tensor zeros(DataType::float32, {1, 2, 2});
  EXPECT_THAT(elements(evaluate_node("Softmax", {zeros}, {}, 12)), testing::Each(FloatEq(0.25F)));
  EXPECT_THAT(elements(evaluate_node("Softmax", {zeros}, {}, 13)), testing::Each(FloatEq(0.5F)));
}

TEST(OldOpsets, GiveAsAttributesWhatAreNowInputs) {
  const Tensor x = make_vector<float>({1, 2, 3});
  EXPECT_THAT(elements(evaluate_node("Clip", {x}, {{"max", 2.0F}}, 7)), ElementsAre(1, 2, 2));
  EXPECT_THAT(elements(evaluate_node("Pad", {x}, {{"pads", Shape{1, -1}}, {"value", 9.0F}}, 7)),
              ElementsAre(9, 1, 2));
  EXPECT_THAT(elements(evaluate_node("Slice", {x}, {{"starts", Shape{1}}, {"ends", Shape{9}}}, 7)),
              ElementsAre(2, 3));
  EXPECT_THAT(evaluate_node("Unsqueeze", {x}, {{"axes", Shape{0, 2}}}, 7).shape(),
              ElementsAre(1, 3, 1));
}

TEST(Pad, WrapsAndReflectsFurtherThanTheInputIsLong) {
  const auto padded = [](const std::string& mode) {
    return elements(evaluate_node(
        "Pad", {make_vector<float>({1, 2, 3}), make_vector<int64_t>({3, 1})}, {{"mode", mode}}));
  };
  EXPECT_THAT(padded("wrap"), ElementsAre(1, 2, 3, 1, 2, 3, 1));
  EXPECT_THAT(padded("reflect"), ElementsAre(2, 3, 2, 1, 2, 3, 2));
}

TEST(Pad, CropsBeforeItReflects) {
  EXPECT_THAT(elements(evaluate_node(
                  "Pad", {make_vector<float>({1, 2, 3, 4}), make_vector<int64_t>({-2, 3})},
                  {{"mode", "reflect"}})),
              ElementsAre(3, 4, 3, 4, 3));
}

TEST(Resize, ReadsAFloatScaleAsItsWriterMeantIt) {
  const auto resized = [](float scale, int opset) {
    const Tensor x = make_vector<float>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
    return elements(evaluate_node(opset < 10 ? "Upsample" : "Resize",
                                  {x, make_vector<float>({scale})}, {}, opset));
  };
  EXPECT_THAT(resized(0.7F, 10), ElementsAre(0, 2, 3, 5, 6, 8, 9));
  EXPECT_THAT(resized(1.2F, 9), ElementsAre(0, 0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9));
}

TEST(GroupNormalization, HadAScaleForEachGroupBeforeOpset21) {
  const Tensor x = make_tensor<float>({1, 3, 10, 30}, {1, 4, 1});
  EXPECT_THAT(elements(evaluate_node("GroupNormalization",
                                     {x, make_vector<float>({1, 2}), make_vector<float>({0, 5})},
                                     {{"num_groups", 2}, {"epsilon", 0.0F}}, 18)),
              ElementsAre(-1, 1, 3, 7));
}

TEST(GlobalLpPool, IsANorm) {
  EXPECT_THAT(elements(evaluate_node("GlobalLpPool", {row({3, -4})})), ElementsAre(5));
  EXPECT_THAT(elements(evaluate_node("GlobalLpPool", {row({3, -4})}, {{"p", 1}})), ElementsAre(7));
}

TEST(Slice, TakesTheExtremeBoundsThatExportersWrite) {
  constexpr int64_t least = std::numeric_limits<int64_t>::min();
  const auto one = [](int64_t value) { return make_vector<int64_t>({value}); };
  const Tensor x = make_vector<float>({1, 2, 3});
  EXPECT_THAT(elements(evaluate_node("Slice", {x, one(-1), one(least), one(0), one(-1)})),
              ElementsAre(3, 2, 1));
  EXPECT_THAT(elements(evaluate_node("Slice", {x, one(-1), one(least), one(0), one(least)})),
              ElementsAre(3));
}

TEST(Div, IntegersTruncateAndNeverTrap) {
  constexpr int64_t least = std::numeric_limits<int64_t>::min();
  EXPECT_THAT(elements<int64_t>(evaluate_node(
                  "Div", {make_vector<int64_t>({-7, 7, least}), make_vector<int64_t>({2, 0, -1})})),
              ElementsAre(-3, 0, least));
}

TEST(InvalidNodes, AreNamedWithTheirFault) {
  const Tensor x(DataType::float32, {1, 3, 4, 4});
  const auto expect_fault = [](const std::string& op, const std::vector<Tensor>& inputs,
                               const Attributes& attributes, const std::string& fault) {
    EXPECT_THAT(
        [&] { evaluate_node(op, inputs, attributes); },
        fails_with(ErrorCode::bad_model, fmt::format("node '{0}_0' ({0}): {1}", op, fault)));
  };
  expect_fault("Conv", {x}, {}, "input 1 is missing");
  expect_fault("Conv", {x, Tensor(DataType::float32, {2, 4, 1, 1})}, {}, "weights [2, 4, 1, 1]");
  expect_fault("MaxPool", {x}, {{"kernel_shape", Shape{5, 5}}}, "a window of 5 does not fit");
  expect_fault("MaxPool", {x}, {{"kernel_shape", Shape{1, 1}}, {"strides", Shape{0, 1}}},
               "strides cannot hold 0");
  expect_fault("Add", {x, make_vector<float>({1, 2})}, {},
               "shapes [1, 3, 4, 4] and [2] do not broadcast");
  expect_fault("Reshape", {x, make_vector<int64_t>({5, -1})}, {},
               "[1, 3, 4, 4] cannot be reshaped");
  expect_fault("Transpose", {x}, {{"perm", Shape{0, 1, 1, 2}}}, "perm does not permute");
  expect_fault("Gather", {x, make_vector<int64_t>({1})}, {}, "index 1 is outside");
  expect_fault("Flatten", {x}, {{"axis", 1.5F}}, "attribute 'axis' has the wrong type");
}

}  // namespace
}  // namespace infer::test
