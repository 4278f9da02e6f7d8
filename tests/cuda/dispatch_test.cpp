// A long-lived model on a GPU that fails.
#include <latch>
#include <thread>

#include "cuda/simulation.h"
#include "support/colour_model.h"
#include "support/errors.h"
#include "support/pictures.h"

namespace infer::test {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Fallback : public Simulation {
 protected:
  /// Fails each call of `function` in turn, in a start with a warm cache and a run.
  void fail_each_call(const std::string& function, int status, const std::string& reason,
                      const Shape& shape = {1, 16, 12, 12}) {
    answer(load(), shape);
    gpu.configure("");
    answer(load(), shape);
    const int calls = gpu.calls(function);
    EXPECT_GT(calls, 0) << function;
    for (int call = 1; call <= calls && !HasFailure(); ++call) {
      SCOPED_TRACE(fmt::format("call {} of {}", call, function));
      gpu.configure(fmt::format("{}={}@{}", function, status, call));
      EXPECT_THAT(answer(load(), shape), AnyOf(on_gpu(), on_cpu(reason)));
      EXPECT_EQ(gpu.live_objects(), 0U);
    }
  }
};

TEST_F(Fallback, OutOfMemoryAtEachAllocationInTurn) {
  fail_each_call("allocation", 2, "out of memory|ALLOCATION_FAILED|ALLOC_FAILED");
}

TEST_F(Fallback, OutOfMemoryFromEachAllocationOnwardsWhileTuning) {
  for (int call = 1; !HasFailure(); call += call < 30 ? 1 : 7) {
    SCOPED_TRACE(call);
    for (const CacheEntry& entry : list_cache({.cache_dir = folder.path() / "cache"})) {
      if (entry.key.starts_with("conv")) std::filesystem::remove(entry.file);
    }
    gpu.configure(fmt::format("allocation=2@{}+", call));
    const Placement placement = answer(load());
    EXPECT_EQ(gpu.live_objects(), 0U);
    if (gpu.calls("allocation") < call) break;
    EXPECT_THAT(placement, on_cpu("out of memory|ALLOCATION_FAILED|ALLOC_FAILED"));
  }
}

TEST_F(Fallback, AnErrorAtEachCallInTurn) {
  for (const char* function :
       {"cuMemGetInfo", "cuMemsetD8Async", "cuMemcpyHtoDAsync", "cuLaunchKernel", "cuEventRecord",
        "cuEventQuery", "cuStreamBeginCapture", "cuModuleLoadData", "cuModuleGetFunction",
        "cuGraphLaunch"}) {
    fail_each_call(function, 999, "unknown error");
  }
  fail_each_call("cuStreamWaitEvent", 999, "unknown error", uploaded_shape);
  fail_each_call("cuEventQuery", 700, "illegal memory access.*lost until the process restarts");
  fail_each_call("cudnnBackendExecute", 5000, "CUDNN_STATUS_EXECUTION_FAILED");
  fail_each_call("cublasLtMatmul", 13, "CUBLAS_STATUS_EXECUTION_FAILED");
}

TEST_F(Fallback, NoEngineOrAWrongResultIsFoundBeforeAnyRequest) {
  gpu.configure("engines=0");
  EXPECT_THAT(answer(load()), on_cpu("cuDNN has no convolution engine for conv.bias.relu fp32"));
  for (const char* error : {"error=0.05", "error=nan"}) {
    gpu.configure(error);
    const Model model = load();
    EXPECT_THAT(answer(model), on_cpu("the GPU gave a wrong result on a test input"));
    EXPECT_EQ(gpu.live_objects(), 0U) << "a model on the CPU holds nothing of the GPU";
  }
}

TEST_F(Fallback, ASaturatedSoftmaxDoesNotHideAWrongResult) {
  ModelBuilder builder;
  const std::string x =
      builder.node("Conv", {builder.input({1, 1, 3, 3}), builder.weights({2, 1, 3, 3})});
  const std::string logits =
      builder.node("Gemm", {builder.node("Flatten", {x}),
                            builder.constant(make_tensor<float>({1, 0, 0, -1}, {2, 2})),
                            builder.constant(make_vector<float>({25, 0}))});
  builder.output(builder.node("Softmax", {logits}));
  const auto file = folder.write("sure.onnx", builder.bytes());
  const auto placement = [&](const char* settings) {
    gpu.configure(settings);
    const Model model = load(file, {});
    plan(model, {{{1, 1, 3, 3}}});
    return model.placement();
  };
  EXPECT_THAT(placement(""), on_gpu());
  EXPECT_THAT(placement("error=1"), on_cpu("wrong result"));
}

TEST_F(Fallback, AnOperatorThatTheGpuLacksIsNamed) {
  ModelBuilder builder;
  builder.output(builder.node("Cast", {builder.input({2}, DataType::int32)}, {{"to", 1}}));
  const auto file = folder.write("cast.onnx", builder.bytes());
  const std::vector inputs{make_vector<std::int32_t>({3, 200})};
  const Model model = load(file, {});
  EXPECT_THAT(Session(model).run(inputs)[0].values<float>(), ElementsAre(3, 200));
  EXPECT_THAT(model.placement(), on_cpu(R"(the GPU has no kernel for Cast \(node 'Cast_0'\))"));
  EXPECT_THAT(
      [&] { Session(load(file, {.device = "cuda"})).run(inputs); },
      fails_with(ErrorCode::device_unavailable, "cuda is unavailable: the GPU has no kernel"));
}

TEST_F(Fallback, WithoutWaitingTheCpuAnswersUntilTheGpuHasStartedBehindIt) {
  const Model model = load({.wait_for_gpu = false});
  Session session(model);
  EXPECT_THAT(answer(session), on_cpu("longer to start than the work so far"));
  EXPECT_EQ(gpu.calls("cuInit"), 0);

  gpu.configure("stalled=1");
  while (gpu.calls("cuEventQuery") == 0) EXPECT_THAT(answer(session), on_cpu("longer to start"));
  EXPECT_THAT(answer(model, {2, 16, 5, 5}), on_cpu("longer to start"));
  gpu.configure("");
  while (answer(session).reason.starts_with("the GPU takes longer")) std::this_thread::yield();
  EXPECT_THAT(session.placement(), on_gpu());
  EXPECT_THAT(model.placement(), on_gpu());
  EXPECT_THAT(notices, ElementsAre());
}

/// What a model has reported of its moves, as "DEVICE" or "DEVICE failed".
class Moves {
 public:
  Options options(std::string device = "auto") {
    const auto hear = [this](const Placement& placement, bool has_failed) {
      const std::scoped_lock lock(mutex_);
      heard_.push_back(placement.device + (has_failed ? " failed" : ""));
      changed_.notify_all();
    };
    return {.device = std::move(device), .wait_for_gpu = false, .on_placement = hear};
  }

  std::vector<std::string> first(std::size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::minutes(1), [&] { return heard_.size() >= count; });
    return heard_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::string> heard_;
};

TEST_F(Fallback, AKeptModelStartsAndReturnsWithoutAnyRun) {
  for (const std::string device : {"auto", "cuda:0"}) {
    Moves moves;
    const Model model = load(moves.options(device));
    model.keep_on_gpu({{Shape{1, 16, 12, 12}}});
    ASSERT_THAT(moves.first(1), ElementsAre("cuda:0"));
    Session session(model);
    EXPECT_THAT(answer(session), on_gpu());

    gpu.configure("cuGraphLaunch=999@1");
    if (device == "auto") {
      EXPECT_THAT(answer(session), on_cpu("cannot run on the GPU"));
    } else {
      EXPECT_THAT([&] { answer(session); },
                  fails_with(ErrorCode::device_unavailable, "cannot run"));
    }
    EXPECT_THAT(moves.first(3),
                ElementsAre("cuda:0", device == "auto" ? "cpu failed" : "cuda:0 failed", "cuda:0"));
    EXPECT_THAT(answer(session), on_gpu());
    gpu.configure("");
  }
}

TEST_F(Fallback, AKeptModelStaysOnTheGpuThoughAnotherShapeDoesNotFit) {
  Moves moves;
  Options options = moves.options();
  options.gpu_memory_limit = 4U << 20U;
  const Model model = load(options);
  model.keep_on_gpu({{Shape{1, 16, 12, 12}}});
  ASSERT_THAT(moves.first(1), ElementsAre("cuda:0"));
  Session large(model);
  while (answer(large, {1, 16, 200, 200}).reason.starts_with("the GPU takes longer")) {
    std::this_thread::yield();
  }
  EXPECT_THAT(large.placement(), on_cpu("limit"));
  EXPECT_THAT(model.placement(), on_gpu());
  EXPECT_THAT(moves.first(1), ElementsAre("cuda:0"));
}

TEST_F(Fallback, ABatchThatDoesNotFitIsRunInPartsThatDo) {
  Moves moves;
  Options options = moves.options();
  options.gpu_memory_limit = 3U << 20U;
  ModelBuilder builder = colour_model({}, {-1, 3, 256, 256});
  builder.metadata("infer", colour_metadata);
  Classifier classifier(load(folder.write("colours.onnx", builder.bytes()), options));
  classifier.keep_on_gpu(16);
  ASSERT_THAT(moves.first(1), ElementsAre("cuda:0"));
  EXPECT_THAT(notices, ElementsAre(StartsWith("the GPU does not take uint8")));

  std::vector<Tensor> inputs;
  for (int i = 0; i < 16; ++i) {
    Colour colour{};
    colour.at(i % 3) = 255;
    inputs.push_back(classifier.prepare_compact(png_file(flat(2, 2, colour))).tensor);
  }
  for (int i = 0; const Ranking& ranking : classifier.classify_batch(inputs)) {
    EXPECT_EQ(ranking.predictions.at(0).index, i++ % 3);
  }
  EXPECT_THAT(classifier.placement(), on_gpu());
}

TEST_F(Fallback, AKeptModelThatRefusesItsShapesStillStartsItsGpu) {
  Moves moves;
  const Model model = load(moves.options());
  model.keep_on_gpu({{Shape{1, 3}}});
  EXPECT_THAT(moves.first(1), ElementsAre("cuda:0"));
}

TEST_F(Fallback, AStartThatFailsBehindTheCpuIsOneNotice) {
  gpu.configure("engines=0");
  {
    Session session(load({.wait_for_gpu = false}));
    while (answer(session).reason.starts_with("the GPU takes longer")) std::this_thread::yield();
    EXPECT_THAT(session.placement(), on_cpu("no convolution engine"));
  }
  EXPECT_THAT(notices, ElementsAre(StartsWith("running on the CPU: cuDNN has no")));
}

TEST_F(Fallback, ASlowFirstCheckDoesNotKeepTheGpuAwayForGood) {
  setenv("SIMULATED_GPU", "cuInit=hang", 1);  // For the probe alone.
  const Model model = load({.gpu_timeout = std::chrono::seconds(3)});
  unsetenv("SIMULATED_GPU");
  EXPECT_THAT(model.placement(), on_cpu("hung for 3000 ms"));
  outwait_the_first_delay();
  EXPECT_THAT(answer(model), on_gpu());
}

TEST_F(Fallback, ReturnsToTheGpuOnceTheOtherProcessLetsGo) {
  for (const char* pressure : {"free=0.01", "cudnnCreate=4004"}) {
    notices.clear();
    gpu.configure(pressure);
    const Model model = load();
    Session session(model);
    EXPECT_THAT(answer(session), on_cpu("out of memory|ALLOCATION_FAILED"));
    gpu.configure("");
    outwait_the_first_delay();
    EXPECT_THAT(answer(session), on_gpu());
    EXPECT_THAT(model.placement(), on_gpu());
    EXPECT_THAT(notices,
                ElementsAre(StartsWith("running on the CPU: "), "running on cuda:0 again"));
  }
}

TEST_F(Fallback, StaysOnTheCpuAfterAFatalErrorMidRun) {
  const Model model = load();
  Session session(model);
  EXPECT_THAT(answer(session), on_gpu());
  gpu.configure("cuEventQuery=719");
  EXPECT_THAT(answer(session), on_cpu("launch failure.*lost until the process restarts"));
  EXPECT_EQ(gpu.live_objects(), 0U);
  gpu.configure("");
  outwait_the_first_delay();
  EXPECT_THAT(answer(session), on_cpu("lost until"));
  EXPECT_THAT(answer(model, {2, 16, 5, 5}), on_cpu("lost until"));
  EXPECT_THAT(model.placement(), on_cpu("lost until"));
  EXPECT_EQ(gpu.calls("cuCtxSetCurrent"), 0);
  EXPECT_THAT(notices, ElementsAre(HasSubstr("lost until")));
}

TEST_F(Fallback, ADemandedGpuFailsTheRequestAndRecoversToo) {
  Session session(load({.device = "cuda:0"}));
  answer(session);
  gpu.configure("cuGraphLaunch=999@1");
  EXPECT_THAT([&] { answer(session); }, fails_with(ErrorCode::device_unavailable,
                                                   "cuda:0 is unavailable: cannot run on the GPU"));
  outwait_the_first_delay();
  EXPECT_THAT(answer(session), on_gpu());
}

TEST_F(Fallback, OnlyTheShapeThatDoesNotFitLeavesTheGpuAndIdlePlansMakeRoom) {
  const Model model = load({.workspace_limit = 0, .gpu_memory_limit = 3U << 20U});
  Session session(model);
  EXPECT_THAT(answer(session), on_gpu());
  EXPECT_THAT(answer(model, {8, 16, 80, 80}), on_cpu("GPU memory limit"));
  for (const int64_t side : {80, 81, 82}) EXPECT_THAT(answer(model, {1, 16, side, side}), on_gpu());
  EXPECT_THAT(answer(session), on_gpu());
}

TEST_F(Fallback, EveryThreadGetsItsOwnAnswerWhileOtherShapesAreTuned) {
  const Model model = load();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      Session session(model);
      for (unsigned run = 0; !stop.stop_requested(); ++run) {
        EXPECT_THAT(answer(session, {1, 16, 4, 4}, run), on_gpu());
      }
    });
  }
  for (int64_t side = 5; side < 15; ++side) {
    EXPECT_THAT(answer(model, {1, 16, side, side}), on_gpu());
  }
}

TEST_F(Fallback, EveryThreadGetsItsOwnAnswerWhileTheGpuDies) {
  const Model model = load();
  std::latch halfway(6);
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (unsigned thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      Session session(model);
      const Shape shape{1 + thread % 3, 16, 6, 6};
      for (unsigned run = 0; run < 10; ++run) {
        EXPECT_THAT(answer(session, shape, 100 * thread + run), on_gpu());
      }
      halfway.arrive_and_wait();
      if (thread == 0) gpu.configure("cuGraphLaunch=700");
      for (unsigned run = 0; run < 10; ++run) answer(session, shape, 100 * thread + run);
    });
  }
  threads.clear();
  EXPECT_THAT(notices, ElementsAre(HasSubstr("lost until")));
}

}  // namespace
}  // namespace infer::test
