// Real cuDNN, planning for GPUs that are only described.
#include "base/file.h"
#include "infer/infer.h"
#include "support/colour_model.h"
#include "support/errors.h"
#include "support/zoo.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::MatchesRegex;

const fs::path profiles = INFER_PROFILES;

std::vector<std::string> kernels_of(const Plan& plan) {
  std::vector<std::string> kernels;
  kernels.reserve(plan.steps.size());
  for (const Plan::Step& step : plan.steps) kernels.push_back(step.kernel);
  return kernels;
}

void expect_good_engines(const Plan& plan) {
  for (const Plan::Step& step : plan.steps) {
    EXPECT_THAT(step.kernel, testing::Not(MatchesRegex("cudnn.[a-z]+ 0( .*)?"))) << step.name;
  }
}

class Planning : public testing::TestWithParam<ZooModel> {};

// An engine that needs run-time compilation is never built, so any engine here is precompiled.
TEST_P(Planning, FindsAnEngineWithinTheLimitForEveryConvolutionAndRebuildsItFromTheCache) {
  ScratchFolder folder;
  const fs::path file = with_random_weights(GetParam(), folder);
  const std::vector<Shape> shapes{{1, 3, GetParam().side, GetParam().side}};
  std::string tally;
  const auto log = [&](LogLevel, std::string_view message) {
    if (message.starts_with("convolutions:")) tally = message;
  };
  for (const Precision precision : {Precision::fp32, Precision::tf32, Precision::fp16}) {
    for (const std::size_t limit : {0U, 16U << 20U, 1U << 30U}) {
      const Model model = Model::load(file, {.device = "cpu",
                                             .log = log,
                                             .precision = precision,
                                             .workspace_limit = limit,
                                             .cache_dir = folder.path() / "cache"});
      for (const char* profile : {"h100.json", "rtx2060.json"}) {
        SCOPED_TRACE(testing::Message() << profile << ", " << int(precision) << ", " << limit);
        const Plan first = plan(model, shapes, profiles / profile);
        EXPECT_THAT(tally, ContainsRegex(" [1-9][0-9]* searched"));
        EXPECT_LE(first.workspace_bytes, limit);
        if (limit > 0) expect_good_engines(first);
        for (const Plan::Step& step : first.steps) {
          EXPECT_LE(step.workspace_bytes, first.workspace_bytes);
          if (!step.operation.starts_with("Conv")) continue;
          // A ReLU6 that no depthwise convolution follows cannot fuse.
          EXPECT_THAT(step.kernel,
                      MatchesRegex(step.operation.ends_with("Relu6") ? "cudnn.*|depthwise.cuda"
                                                                     : "cudnn.fused .*"));
        }
        EXPECT_EQ(kernels_of(plan(model, shapes, profiles / profile)), kernels_of(first));
        EXPECT_THAT(tally, ContainsRegex(" 0 searched"));
      }
    }
  }
}

TEST_P(Planning, LeavesNoLayerOfALargeBatchToTheSlowestEngine) {
  ScratchFolder folder;
  const fs::path file = with_random_weights(GetParam(), folder);
  for (const Precision precision : {Precision::fp32, Precision::fp16}) {
    const Model model =
        Model::load(file, {.device = "cpu", .precision = precision, .cache_dir = folder.path()});
    expect_good_engines(
        plan(model, {{{64, 3, GetParam().side, GetParam().side}}}, profiles / "rtx3060.json"));
  }
}

TEST_P(Planning, ListsEveryLaunchAndKeepsTheChainShort) {
  ScratchFolder folder;
  const Model model =
      Model::load(with_random_weights(GetParam(), folder),
                  {.device = "cpu", .precision = Precision::fp16, .cache_dir = folder.path()});
  const Plan steps =
      plan(model, {{{1, 3, GetParam().side, GetParam().side}}}, profiles / "h100.json");
  EXPECT_LE(steps.longest_chain, 70U);
  EXPECT_THAT(kernels_of(steps), testing::Not(testing::Contains("copy.cuda")));
  if (GetParam().name == std::string("mobilenetv2")) return;  // It has no branch and no watch.
  EXPECT_THAT(kernels_of(steps), testing::Contains("watch.cuda"));
  EXPECT_GE(steps.steps.size(), steps.longest_chain + 30);
}

INSTANTIATE_TEST_SUITE_P(Zoo, Planning, testing::ValuesIn(zoo),
                         [](const auto& each) { return each.param.name; });

TEST(AwkwardLayers, GetAGoodEngineOnEveryGpuAndRebuildItFromTheCache) {
  ModelBuilder layers;
  const auto add = [&](int64_t inputs, int64_t side, const Attributes& attributes) {
    const std::string x = layers.input({64, inputs, side, side});
    layers.output(layers.node(
        "Relu", {layers.node("Conv", {x, layers.weights({64, inputs, 3, 3})}, attributes)}));
  };
  add(3, 224, {{"strides", Shape{2, 2}}, {"pads", Shape{0, 0, 1, 1}}});  // As Keras begins.
  add(64, 56, {{"strides", Shape{2, 2}}, {"auto_pad", "SAME_UPPER"}});
  add(256, 65, {{"dilations", Shape{12, 12}}, {"auto_pad", "SAME_UPPER"}});  // As in DeepLab.
  add(64, 112, {{"dilations", Shape{2, 2}}, {"strides", Shape{2, 2}}, {"auto_pad", "SAME_UPPER"}});
  ScratchFolder folder;
  const fs::path file = folder.write("layers.onnx", layers.bytes());
  for (const Precision precision : {Precision::fp32, Precision::tf32, Precision::fp16}) {
    for (const std::size_t limit : {16U << 20U, 256U << 20U}) {
      std::string tally;
      const auto log = [&](LogLevel, std::string_view message) { tally = message; };
      const Model model = Model::load(file, {.device = "cpu",
                                             .log = log,
                                             .precision = precision,
                                             .workspace_limit = limit,
                                             .cache_dir = folder.path()});
      std::vector<Shape> shapes;
      for (const TensorInfo& input : model.inputs()) shapes.push_back(input.shape);
      for (const char* profile : {"rtx2060.json", "rtx3060.json", "h100.json", "rtx5060.json"}) {
        SCOPED_TRACE(testing::Message() << profile << ", " << int(precision) << ", " << limit);
        const Plan first = plan(model, shapes, profiles / profile);
        expect_good_engines(first);
        EXPECT_LE(first.workspace_bytes, limit);
        EXPECT_EQ(kernels_of(plan(model, shapes, profiles / profile)), kernels_of(first));
        EXPECT_THAT(tally, ContainsRegex("4 from the cache"));
      }
    }
  }
}

TEST(Profile, IsCheckedBeforeCudnnSeesIt) {
  ScratchFolder folder;
  const Model model = Model::load(folder.write("model.onnx", colour_model().bytes()),
                                  {.device = "cpu", .cache_dir = folder.path()});
  const std::string good = InputFile(profiles / "h100.json").read_all(10000);
  const auto planning = [&](const std::string& text) {
    return [&, text] { return plan(model, {{{1, 3, 8, 8}}}, folder.write("profile.json", text)); };
  };
  const auto with = [&](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  EXPECT_EQ(planning("\xEF\xBB\xBF" + with(",", ",\r\n"))().steps.back().kernel, "outlet.cuda");
  EXPECT_THAT(planning(good.substr(0, 99)), fails_with(ErrorCode::bad_config, "not valid JSON"));
  EXPECT_THAT(planning("[]"), fails_with(ErrorCode::bad_config, "lacks 'deviceVer'"));
  EXPECT_THAT(planning(with(":132", ":0")),
              fails_with(ErrorCode::bad_config, "'multiProcessorCount' must be"));
  EXPECT_THAT(planning(with("[1024,1024,64]", "[1024]")),
              fails_with(ErrorCode::bad_config, "three whole numbers"));
}

}  // namespace
}  // namespace infer::test
