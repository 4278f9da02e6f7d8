// What the back end computes, which algorithms it chooses, and how much memory it takes.
#include "cuda/simulation.h"
#include "engine/gpu/cache.h"
#include "support/precision_model.h"
#include "support/random_quantized_graph.h"
#include "support/zoo.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::StartsWith;

const Shape large_input{4, 16, 80,
                        80};  // Its first convolution would like some 5 MiB of workspace.

class Gpu : public Simulation {
 protected:
  void expect_matches_cpu(const std::filesystem::path& file, const Shape& shape,
                          Precision precision, double tolerance) {
    std::mt19937 random(1);
    std::vector inputs{random_tensor(shape, random, -2, 2)};
    if (shape[0] > 1) {  // Pools make much the same of any noise.
      for (float& value : inputs[0].mutable_values<float>().first(element_count(shape) / shape[0]))
        value = value / 4 + 2;
    }
    const auto expected = Session(load(file, {.device = "cpu"})).run(inputs);
    if (shape[0] == 2) {
      const std::span scores = expected[0].values<float>();
      const Shape row{std::ssize(scores) / 2};
      ASSERT_FALSE(are_close({{Tensor::borrow(scores.first(row[0]), row)}},
                             {{Tensor::borrow(scores.last(row[0]), row)}}, tolerance));
    }
    Session session(load(file, {.device = "cuda", .precision = precision}));
    EXPECT_TRUE(are_close(session.run(inputs), expected, tolerance));
  }

  static std::vector<std::string> kernels(const Model& model,
                                          const Shape& shape = {1, 16, 12, 12}) {
    std::vector<std::string> names;
    for (const Plan::Step& step : plan(model, {&shape, 1}).steps) names.push_back(step.kernel);
    return names;
  }
};

class WholeModel : public Gpu, public testing::WithParamInterface<ZooModel> {};

TEST_P(WholeModel, MatchesTheCpu) {
  const auto file = with_random_weights(GetParam(), folder);
  const Shape shape{GetParam().name == std::string("mobilenetv2") ? 2 : 1, 3, GetParam().side,
                    GetParam().side};
  expect_matches_cpu(file, shape, Precision::fp32, 1e-4);
  expect_matches_cpu(file, shape, Precision::fp16, 1e-2);
}

INSTANTIATE_TEST_SUITE_P(Zoo, WholeModel, testing::ValuesIn(zoo),
                         [](const auto& each) { return each.param.name; });

TEST_F(Gpu, TakesBytesAndAnInputThatDecidesAShape) {
  ModelBuilder model;
  const std::string pixels =
      model.node("Cast", {model.input({1, 300, 301, 3}, DataType::uint8)}, {{"to", 1}});
  model.output(
      model.node("Reshape", {model.node("Sqrt", {pixels}), model.input({2}, DataType::int64)}));
  const auto file = folder.write("bytes.onnx", model.bytes());
  std::vector inputs{Tensor(DataType::uint8, {1, 300, 301, 3}), make_vector<int64_t>({-1, 7})};
  std::ranges::generate(inputs[0].mutable_values<std::uint8_t>(),
                        [next = 0]() mutable { return static_cast<std::uint8_t>(next++ % 251); });
  const auto expected = reference_outputs(import_model(model), inputs);
  EXPECT_TRUE(are_close(Session(load(file, {.device = "cuda"})).run(inputs), expected, 1e-6));
  EXPECT_TRUE(
      are_close(Session(load(file, {.device = "cuda", .precision = Precision::fp16})).run(inputs),
                expected, 1e-3));
}

TEST_F(Gpu, FastPrecisionIsFp16) {
  const ModelBuilder model = precision_model();
  const auto file = folder.write("layer.onnx", model.bytes());
  const std::vector inputs = random_inputs(import_model(model));
  const auto outputs = [&](Precision precision, const std::string& type) {
    const Model loaded = load(file, {.device = "cuda", .precision = precision});
    EXPECT_THAT(plan(loaded, {&inputs[0].shape(), 1}).steps,
                Contains(testing::Field(&Plan::Step::type, type)));
    return Session(loaded).run(inputs);
  };
  const auto fast = outputs(Precision::fast, "fp16");
  EXPECT_TRUE(are_close(fast, outputs(Precision::fp16, "fp16"), 0));
  EXPECT_FALSE(are_close(fast, outputs(Precision::fp32, "fp32"), 0));
}

TEST_F(Gpu, RunsQuantisedFilesExactlyInFloats) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    QuantizedModel quantized(seed);
    grow_random_graph(quantized);
    // The second grid reads bytes that the first wrote.
    ModelBuilder& model = quantized.model;
    const std::string bytes = model.node("QuantizeLinear", {"x0", model.scalar(0.25F)});
    model.output(model.node("DequantizeLinear", {bytes, model.scalar(0.5F)}));
    const Network network = import_model(model);
    const std::vector inputs{quantized.values(network.inputs[0].shape)};
    Session session(load(folder.write("quantised.onnx", model.bytes()), {.device = "cuda"}));
    EXPECT_TRUE(are_close(session.run(inputs), reference_outputs(network, inputs), 0)) << seed;
  }
}

TEST_F(Gpu, ReplaysARunAsOneGraphOrElseLaunchesItsSteps) {
  for (const bool can_capture : {true, false}) {
    const std::string settings = can_capture ? "" : "cuStreamEndCapture=901";
    gpu.configure(settings);
    Session session(load());
    answer(session);
    gpu.configure(settings);
    EXPECT_THAT(answer(session, {1, 16, 12, 12}, 1), on_gpu());
    EXPECT_EQ(gpu.calls("cuGraphLaunch"), can_capture ? 1 : 0);
    EXPECT_EQ(gpu.calls("cuLaunchKernel") > 0, !can_capture);
    EXPECT_EQ(notices.size(), can_capture ? 0U : 1U);
    EXPECT_EQ(gpu.calls("cuMemAlloc") + gpu.calls("cuMemHostAlloc"), 0);
  }
}

TEST_F(Gpu, ACaptureThatAnotherThreadSpoilsIsMadeAgain) {
  answer(load());
  gpu.configure("cuStreamEndCapture=901@1");
  answer(load());
  EXPECT_GT(gpu.calls("cuGraphLaunch"), 0);
  EXPECT_THAT(notices, testing::IsEmpty());
}

TEST_F(Gpu, ProfilesEachStepAndTakesAnEmptyBatch) {
  Session session(load({.device = "cuda"}));
  const Plan profile = session.profile({{Tensor(DataType::float32, {1, 16, 12, 12})}});
  EXPECT_THAT(answer(session), on_gpu());
  EXPECT_THAT(profile.steps, Each(testing::Field(&Plan::Step::seconds, testing::Gt(0))));
  EXPECT_EQ(session.run({{Tensor(DataType::float32, {0, 16, 12, 12})}})[0].shape(), (Shape{0, 5}));
}

TEST_F(Gpu, KeepsTheFastestCandidateAndASecondStartTimesNothing) {
  gpu.configure("cublas_cost=1");
  const auto first = kernels(load());
  EXPECT_THAT(first, testing::ElementsAre("intake.cuda", "copy.cuda", StartsWith("cudnn.fused "),
                                          "depthwise.cuda", "cublas.fused", "pool.cuda",
                                          "cublas.fused", "outlet.cuda"));
  EXPECT_GT(gpu.calls("cuEventElapsedTime"), 0);

  gpu.configure("cublas_cost=99");
  EXPECT_EQ(kernels(load()), first);
  EXPECT_EQ(gpu.calls("cuEventElapsedTime"), 0);
  clear_cache({.cache_dir = folder.path() / "cache"});
  EXPECT_THAT(kernels(load())[4], StartsWith("cudnn.fused "));
}

TEST_F(Gpu, TimingChoosesAmongTheFormsOfADepthwiseKernel) {
  gpu.configure("depthwise_3x3_fp16_cost=5 depthwise_3x3_by_4_fp32_cost=5");
  EXPECT_THAT(kernels(load({.precision = Precision::fp16})),
              testing::Contains("depthwise.cuda by 4"));
  EXPECT_THAT(kernels(load()), testing::Contains("depthwise.cuda"));
}

TEST_F(Gpu, AnotherPrecisionLimitShapeGpuOrDriverMissesTheCache) {
  const auto searches = [&](const std::string& settings, const Options& options,
                            int64_t batch = 1) {
    gpu.configure(settings);
    kernels(load(options), {batch, 16, 12, 12});
    return gpu.calls("cuEventElapsedTime") > 0;
  };
  EXPECT_TRUE(searches("", {}));
  EXPECT_FALSE(searches("", {}));
  EXPECT_TRUE(searches("", {.precision = Precision::tf32}));
  EXPECT_TRUE(searches("", {.workspace_limit = 1U << 20U}));
  EXPECT_TRUE(searches("", {}, 2));
  EXPECT_TRUE(searches("architecture=89", {}));
  EXPECT_TRUE(searches("driver=99000", {}));
}

TEST_F(Gpu, AWholeEntryThatCudnnWillNotHaveIsAMiss) {
  const auto chosen = kernels(load());
  gpu::Cache cache({.cache_dir = folder.path() / "cache"});
  for (const char* stale :
       {"", "cublas?", "cudnn.fused", "cudnn.fused 9999", "cudnn.fused -1", "cudnn.fused 0 999=1",
        "cudnn.fused 11 3=99999", "cudnn.other 0", "cudnn.fused 11 planar", "cudnn.bare 28 by 0",
        "cudnn.bare 28 by", "cudnn.bare 28 padded planar", "depthwise.cuda by 4?",
        "depthwise.cuda by 9"}) {
    for (const CacheEntry& entry : cache.list()) {
      if (entry.key.starts_with("conv")) cache.store(entry.key, stale);
    }
    EXPECT_EQ(kernels(load()), chosen) << stale;
  }
}

TEST_F(Gpu, TakesOnlyWhatThePlanNeedsAndSharesWeightsBetweenPlans) {
  const Model model = load();
  EXPECT_EQ(gpu.bytes_in_use(), 0U) << "the handles come first";
  const Plan one = plan(model, {{{1, 16, 12, 12}}});
  EXPECT_EQ(gpu.bytes_in_use(), one.weight_bytes + one.arena_bytes + one.workspace_bytes);
  const Plan two = plan(model, {&large_input, 1});
  EXPECT_EQ(gpu.bytes_in_use(), one.weight_bytes + one.arena_bytes + one.workspace_bytes +
                                    two.arena_bytes + two.workspace_bytes);
}

TEST_F(Gpu, StaysWithinEachLimit) {
  const Plan roomy = plan(load(), {&large_input, 1});
  ASSERT_GT(roomy.workspace_bytes, 4U << 20U);
  const std::size_t needed = roomy.weight_bytes + roomy.arena_bytes;
  for (const std::size_t spare : {0U, 3U << 20U}) {
    for (const Options& options :
         {Options{.workspace_limit = spare}, Options{.gpu_memory_limit = needed + spare}}) {
      gpu.configure("");
      EXPECT_THAT(answer(load(options), large_input), on_gpu());
      EXPECT_LE(gpu.peak_bytes(), needed + spare);
    }
  }
  EXPECT_THAT(answer(load({.gpu_memory_limit = needed - roomy.weight_bytes / 2}), large_input),
              on_cpu("need .* MiB, past the GPU memory limit"));
}

TEST_F(Gpu, LeavesRoomWhenLittleIsFree) {
  gpu.configure("free=60");
  const Model model = load();
  EXPECT_THAT(answer(model, large_input), on_gpu());
  EXPECT_EQ(plan(model, {&large_input, 1}).workspace_bytes, 0U);
}

TEST_F(Gpu, StepsDownToSmallerWorkspacesThenToNoneAndOnlyThenToTheCpu) {
  gpu.configure("spared=20000");
  EXPECT_THAT(answer(load({.workspace_limit = 0}), large_input), on_gpu());
  const int without_workspace = gpu.calls("cuMemAlloc");

  gpu.configure(fmt::format("spared=20000 cuMemAlloc=2@{}+", without_workspace + 1));
  EXPECT_THAT(answer(load(), large_input), on_gpu());
  std::erase_if(debug, [](const auto& line) { return line.find("stepping down") == line.npos; });
  ASSERT_GE(debug.size(), 2U);
  EXPECT_THAT(debug.front(), ContainsRegex("out of memory.*limit of [1-9]"));
  EXPECT_THAT(debug.back(), HasSubstr("limit of 0 bytes"));

  gpu.configure(fmt::format("spared=20000 cuMemAlloc=2@{}+", without_workspace));
  EXPECT_THAT(answer(load(), large_input), on_cpu("out of memory"));
  EXPECT_THAT(notices, Contains(HasSubstr("running on the CPU: cannot allocate")));
}

}  // namespace
}  // namespace infer::test
