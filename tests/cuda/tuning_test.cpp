// Choosing algorithms: what is timed, for how long, and what is kept.
#include "cuda/simulation.h"
#include "engine/gpu/cache.h"

namespace infer::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Tuning : public Simulation {
 protected:
  std::filesystem::path layer(const Attributes& attributes = {}) {
    ModelBuilder model;
    model.output(model.node("Conv", {model.input({-1, 16, 12, 12}), model.weights({16, 16, 3, 3})},
                            attributes));
    return folder.write("layer.onnx", model.bytes());
  }

  std::string kernel_of(const std::filesystem::path& file, Options options = {},
                        int64_t batch = 1) {
    options.device = "cuda";
    const Shape shape{batch, 16, 12, 12};
    for (const Plan::Step& step : plan(load(file, options), {&shape, 1}).steps) {
      if (step.flops > 0) return step.kernel;
    }
    return "";
  }

  std::vector<CacheEntry> choices() {
    std::vector<CacheEntry> entries = list_cache({.cache_dir = folder.path() / "cache"});
    std::erase_if(entries, [](const auto& entry) { return !entry.key.starts_with("conv"); });
    return entries;
  }

  void forget_choices() {
    for (const CacheEntry& entry : choices()) std::filesystem::remove(entry.file);
  }
};

// On an RTX 3060, this layer has the bare engines 12, 28 and 1, each of them in planes.
TEST_F(Tuning, AHopelessCandidateRunsOnceAndALongOneTwice) {
  const auto file = layer();
  gpu.configure("architecture=86");
  kernel_of(file);
  const int usual = gpu.calls("engine28");
  constexpr int runs_to_time = 1 + 2 * 16;
  ASSERT_GE(usual, runs_to_time);

  forget_choices();
  gpu.configure("architecture=86 engine28_cost=9e6");
  EXPECT_THAT(kernel_of(file), testing::Not(StartsWith("cudnn.bare 28")));
  EXPECT_EQ(gpu.calls("engine28"), usual / runs_to_time);

  forget_choices();
  std::string all_slow = "architecture=86";
  for (int engine = 0; engine < 80; ++engine)
    all_slow += fmt::format(" engine{}_cost={}e6", engine, engine == 28 ? 10 : 9);
  gpu.configure(all_slow);
  kernel_of(file);
  EXPECT_EQ(gpu.calls("engine28"), 2 * usual / runs_to_time);
}

TEST_F(Tuning, LoadingAKernelDoesNotMakeItHopeless) {
  gpu.configure("architecture=86 loading=5000 engine28_cost=1");
  EXPECT_THAT(kernel_of(layer()), ContainsRegex("^cudnn.bare 28.* planar$"));
}

TEST_F(Tuning, ARunCopiesNoFilterForAnyForm) {
  gpu.configure("architecture=86 engine28_cost=1");
  Session session(load(layer(), {.device = "cuda"}));
  const std::vector inputs{Tensor(DataType::float32, {1, 16, 12, 12})};
  session.run(inputs);
  ASSERT_THAT(choices().at(0).value, testing::EndsWith(" planar"));
  gpu.configure("architecture=86");
  session.run(inputs);
  EXPECT_EQ(gpu.calls("stage_fp32_packs"), 1) << "that is for the input";
}

TEST_F(Tuning, TheSlowestEngineNeverRunsBesideAnotherAndIsAnnouncedOtherwise) {
  const auto file = layer({{"dilations", Shape{2, 2}}});
  gpu.configure("architecture=86 engine0_cost=1");
  EXPECT_THAT(kernel_of(file), testing::EndsWith(" planar"));
  EXPECT_THAT(kernel_of(file, {.workspace_limit = 1U << 20U}, 256),
              ContainsRegex(" planar by [0-9]+$"));
  EXPECT_EQ(gpu.calls("engine0"), 0);
  EXPECT_THAT(notices, IsEmpty());

  EXPECT_EQ(kernel_of(file, {.workspace_limit = 0}), "cudnn.fused 0");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("only its slowest engine for 1 convolution")));
}

TEST_F(Tuning, TheSlowestEngineIsNotTakenFromTheCache) {
  const auto file = layer({{"pads", Shape{0, 0, 1, 1}}});
  gpu.configure("architecture=86");
  const std::string good = kernel_of(file);
  gpu::Cache({.cache_dir = folder.path() / "cache"}).store(choices().at(0).key, "cudnn.fused 0");
  EXPECT_EQ(kernel_of(file), good);
}

TEST_F(Tuning, APassingFaultDoesNotKeepTheWinnerOutOfTheRace) {
  const auto file = layer();
  const std::string winner = kernel_of(file);
  for (const char* fault : {"cudnnBackendExecute=5000@1", "plan=4000@1"}) {
    forget_choices();
    gpu.configure(fault);
    EXPECT_EQ(kernel_of(file), winner) << fault;
    EXPECT_EQ(choices().at(0).value, winner);
  }
}

TEST_F(Tuning, AnEngineThatAlwaysFailsDoesNotCauseTuningAtEveryStart) {
  const auto file = layer();
  for (const bool is_first : {true, false}) {
    gpu.configure("architecture=86 engine28_cost=1 engine28_status=5000");
    EXPECT_THAT(kernel_of(file), testing::Not(StartsWith("cudnn.bare 28")));
    EXPECT_EQ(gpu.calls("cuEventElapsedTime") > 0, is_first);
  }
}

TEST_F(Tuning, APassingFaultThatCostsEveryPlanDoesNotLast) {
  gpu.configure("plan=4000");
  Session session(load());
  EXPECT_THAT(answer(session), on_cpu("CUDNN_STATUS_INTERNAL_ERROR"));
  gpu.configure("");
  outwait_the_first_delay();
  EXPECT_THAT(answer(session), on_gpu());
}

TEST_F(Tuning, NoMutationOfAnEntryGivesAWrongAnswer) {
  setenv("SIMULATED_GPU", "cuInit=803", 1);  // For the probe, so that there is a failure to read.
  load();
  unsetenv("SIMULATED_GPU");
  gpu::Cache cache({.cache_dir = folder.path() / "cache"});
  const CacheEntry failure = cache.list().at(0);
  std::mt19937 random;
  const auto mutated = [&](std::string text) {
    const std::array pieces{"",  " ",     "\n",     "-", "0", "99999999999999999999",
                            "=", " by 2", " planar"};
    return text.replace(random() % text.size(), random() % 6, pieces[random() % pieces.size()]);
  };
  for (int i = 0; i < 5; ++i) {
    EXPECT_GT(cache.clear(), 0U);
    cache.store(failure.key, mutated(failure.value));
    answer(load());
  }
  answer(load({.device = "cuda"}), {3, 16, 12, 12});
  for (int i = 0; i < 25; ++i) {
    for (const CacheEntry& entry : choices())
      cache.store(entry.key, mutated("cudnn.bare 28 2=4 3=0 padded by 2"));
    EXPECT_THAT(answer(load(), {3, 16, 12, 12}), on_gpu());
  }
}

TEST_F(Tuning, APointwiseLayerCanBeOneKernelOfCublas) {
  ModelBuilder model;
  const std::string x = model.input({2, 16, 5, 7});
  const std::string sums =
      model.node("Conv", {x, model.weights({24, 16, 1, 1}), model.weights({24})});
  model.output(model.node("Relu", {model.node("Add", {sums, model.input({2, 24, 5, 7})})}));
  const Network network = import_model(model);
  const std::vector inputs = random_inputs(network);
  gpu.configure("cublas_cost=1");
  Session session(
      load(folder.write("point.onnx", model.bytes()), {.device = "cuda", .workspace_limit = 0}));
  EXPECT_TRUE(are_close(session.run(inputs), reference_outputs(network, inputs), 1e-5));
  EXPECT_EQ(choices().at(0).value, "cublas.fused");
}

}  // namespace
}  // namespace infer::test
