// Models that the GPU can take only a part of.
#include "cuda/simulation.h"
#include "support/errors.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class Stages : public Simulation {
 protected:
  static std::string conv(ModelBuilder& model, const std::string& x) {
    return model.node("Conv", {x, model.weights({16, 16, 3, 3}, -0.2F, 0.2F)},
                      {{"auto_pad", "SAME_UPPER"}});
  }

  /// Picks the elements of a backbone's map that pass a bound.
  static ModelBuilder detector() {
    ModelBuilder model;
    const std::string map = conv(model, conv(model, model.input(shape)));
    const std::string found =
        model.node("NonZero", {model.node("Greater", {map, model.scalar(2)})});
    model.output(model.node("GatherND", {map, model.node("Transpose", {found})}));
    return model;
  }

  Model open(const ModelBuilder& builder, const Options& options = {}) {
    const auto file = folder.write("staged.onnx", builder.bytes());
    reference_.emplace(Model::load(file, {.device = "cpu", .threads = 1}));
    return load(file, options);
  }

  Placement agree(Session& session, unsigned seed = 0) {
    std::mt19937 random(seed);
    const std::vector inputs{random_tensor(shape, random)};
    const std::vector<Tensor> expected = reference_->run(inputs);
    EXPECT_FALSE(expected[0].bytes().empty());
    EXPECT_TRUE(are_close(session.run(inputs), expected, 1e-5));
    return session.placement();
  }

  static std::vector<std::string> devices(const Model& model) {
    std::vector<std::string> names;
    for (const Plan::Stage& stage : plan(model, {&shape, 1}).stages) names.push_back(stage.device);
    return names;
  }

  static inline const Shape shape{1, 16, 6, 6};

 private:
  std::optional<Session> reference_;
};

TEST_F(Stages, ADetectorKeepsItsBackboneOnTheGpu) {
  const Model model = open(detector(), {.device = "cuda"});
  Session session(model);
  EXPECT_THAT(agree(session), on_gpu());
  EXPECT_THAT(devices(model), ElementsAre("cuda:0", "cpu", "cpu"));
  for (const Plan::Step& step : plan(model, {&shape, 1}).steps) {
    if (!step.operation.starts_with("Conv")) continue;
    EXPECT_THAT(step.kernel, HasSubstr("cudnn"));
  }
  gpu.configure("");
  for (unsigned seed = 1; seed < 4; ++seed) EXPECT_THAT(agree(session, seed), on_gpu());
  EXPECT_EQ(gpu.calls("cuGraphLaunch"), 3);
  EXPECT_EQ(gpu.calls("allocation"), 0);
}

TEST_F(Stages, ADetectorFallsBackInTheMiddleOfARun) {
  Session session(open(detector()));
  EXPECT_THAT(agree(session), on_gpu());
  gpu.configure("cuGraphLaunch=999");
  EXPECT_THAT(agree(session, 1), on_cpu("cannot run on the GPU"));
}

TEST_F(Stages, OneStepThatTheGpuLacksRunsBetweenTwoOfItsStages) {
  ModelBuilder builder;
  const std::string x = builder.input(shape);
  const std::string first = conv(builder, x);
  const std::string last = conv(builder, builder.node("Atan", {first}));
  for (const std::string& output : {builder.node("Add", {first, last}), first, x, first})
    builder.output(output);
  const Model model = open(builder);
  Session session(model);
  EXPECT_THAT(agree(session), on_gpu());
  EXPECT_THAT(plan(model, {&shape, 1}).stages,
              testing::Contains(Field(&Plan::Stage::reason, HasSubstr("no kernel for Atan"))));
  EXPECT_THAT(devices(model), ElementsAre("cuda:0", "cpu", "cuda:0"));

  const Plan timed = session.profile({{Tensor(DataType::float32, shape)}});
  EXPECT_EQ(std::ranges::count(timed.steps, "Atan", &Plan::Step::operation), 1);
}

TEST_F(Stages, EachOfTheGpusStagesIsChecked) {
  gpu.configure("error=0.05");
  Session session(open(detector()));
  EXPECT_THAT(agree(session), on_cpu("the GPU gave a wrong result on a test input"));
}

TEST_F(Stages, ABadInputToTheCpusStageIsNoFaultOfTheGpu) {
  ModelBuilder builder;
  const std::string map = conv(builder, builder.input(shape));
  builder.output(builder.node("Gather", {map, builder.input({1, 1}, DataType::int64)}));
  Session session(open(builder));
  const auto run = [&](int64_t index) {
    session.run({{Tensor(DataType::float32, shape), make_tensor<int64_t>({index}, {1, 1})}});
  };
  EXPECT_THAT([&] { run(5); }, fails_with(ErrorCode::bad_input, "index 5 is outside"));
  run(0);
  EXPECT_THAT(session.placement(), on_gpu());
  EXPECT_THAT(notices, ElementsAre());
}

TEST_F(Stages, ADeadlineIsNoFaultOfTheGpu) {
  Session session(open(detector()));
  const std::vector inputs{Tensor(DataType::float32, shape)};
  for (const int checks : {1, 2}) {  // While the plan is made and checked, and in the CPU's stage.
    int seen = 0;
    const StopWhen stop([&] { return ++seen >= checks; });
    EXPECT_THAT([&] { session.run(inputs); }, fails_with(ErrorCode::cancelled, "cancelled"));
  }
  EXPECT_THAT(agree(session), on_gpu());
  EXPECT_THAT(notices, ElementsAre());
}

}  // namespace
}  // namespace infer::test
