#include <thread>

#include "infer/infer.h"
#include "support/allocations.h"
#include "support/errors.h"
#include "support/harness.h"
#include "support/random_graph.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

/// Free in batch, height and width, and wide enough that its steps are shared among threads.
ModelBuilder small_network() {
  ModelBuilder model;
  const Attributes same{{"auto_pad", "SAME_UPPER"}};
  std::string x = model.node(
      "Relu",
      {model.node("Conv", {model.input({-1, 3, -1, -1}), model.weights({40, 3, 3, 3})}, same)});
  x = model.node("Add", {x, model.node("Conv", {x, model.weights({40, 1, 3, 3})},
                                       {{"auto_pad", "SAME_UPPER"}, {"group", 40}})});
  x = model.node("Conv",
                 {model.node("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}}),
                  model.weights({300, 40, 3, 3}, -0.1F, 0.1F)},
                 same);
  x = model.node("Flatten", {model.node("GlobalAveragePool", {x})});
  model.output(
      model.node("Softmax", {model.node("MatMul", {x, model.weights({300, 110}, -0.01F, 0.01F)})}));
  return model;
}

Model load(const ModelBuilder& model, Options options = {}) {
  if (options.device == "auto") options.device = "cpu";
  ScratchFolder folder;
  return Model::load(folder.write("model.onnx", model.bytes()), options);
}

std::vector<Tensor> picture(const Shape& shape, unsigned seed = 0) {
  std::mt19937 random(seed);
  return {random_tensor(shape, random)};
}

std::size_t allocations_in_second_run(const Model& model, const std::vector<Tensor>& inputs) {
  Session session(model);
  std::vector<Tensor> outputs;
  EXPECT_GT(count_allocations([&] { outputs = session.run(inputs); }), 0U);
  return count_allocations([&] { session.run(inputs, outputs); });
}

TEST(SessionBatch, EachItemGetsWhatItWouldGetAlone) {
  // The batch is free, fixed, mixed by the model, and baked into a reshape.
  for (const int kind : {0, 1, 2, 3}) {
    ModelBuilder builder;
    std::string y = builder.node("Neg", {builder.input({kind == 1 ? 2 : -1, 4})});
    if (kind == 2) y = builder.node("ReduceMax", {y}, {{"axes", Shape{0}}});
    if (kind == 3) y = builder.node("Flatten", {y}, {{"axis", int64_t{0}}});
    builder.output(y);
    Session session(Model::from_bytes(builder.bytes(), {.device = "cpu", .threads = 1}));
    std::vector<Tensor> items;
    for (const float level : {1.0F, 2.0F, 3.0F}) {
      std::ranges::fill(items.emplace_back(DataType::float32, Shape{1, 4}).mutable_values<float>(),
                        level);
    }
    const auto results = session.run_batch(items);
    ASSERT_EQ(results.size(), 3U);
    for (int i = 0; i < 3; ++i) {
      EXPECT_EQ(results[i].at(0).shape(), (Shape{1, 4})) << kind;
      EXPECT_EQ(results[i][0].values<float>()[3], static_cast<float>(-1 - i)) << kind;
    }
    items.emplace_back(DataType::float32, Shape{2, 4});
    EXPECT_THAT([&] { session.run_batch(items); }, fails_with(ErrorCode::bad_input, "alike"));
  }
}

TEST(Session, AllocatesNothingAfterTheFirstRun) {
  for (const Options& options : {Options{.threads = 1}, Options{.threads = 3},
                                 Options{.threads = 2, .kernels = Kernels::eigen}}) {
    EXPECT_EQ(allocations_in_second_run(load(small_network(), options), picture({1, 3, 24, 20})),
              0U);
    for (unsigned seed = 0; seed < 20; ++seed) {
      EXPECT_EQ(allocations_in_second_run(load(random_graph(seed), options), picture({2, 3, 5, 5})),
                0U);
    }
  }
}

TEST(Session, EightThreadsSharingOneModelMatchTheSerialResult) {
  const auto input = [](unsigned thread) {
    return picture({1 + thread % 2, 3, 12 + thread % 3, 16}, thread);
  };
  const Model shared = load(small_network(), {.threads = 3});
  std::vector<std::vector<std::vector<Tensor>>> results(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (unsigned thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&, thread] {
        Session session(shared);
        for (int run = 0; run < 10; ++run) results[thread].push_back(session.run(input(thread)));
      });
    }
  }
  Session serial(load(small_network(), {.threads = 1}));
  for (unsigned thread = 0; thread < 8; ++thread) {
    const std::vector<Tensor> expected = serial.run(input(thread));
    for (const auto& outputs : results[thread]) EXPECT_TRUE(are_close(outputs, expected, 0));
  }
}

TEST(Session, PlansEachNewShapeOnceAndForgetsTheOldestPastTheLimit) {
  std::size_t plans = 0;
  const auto count_plans = [&](LogLevel, std::string_view message) {
    plans += message.starts_with("planned") ? 1 : 0;
  };
  const Network network = import_model(small_network());
  const Model model = load(small_network(), {.log = count_plans, .plan_cache_limit = 3U << 20U});
  Session session(model);
  const auto run = [&](std::size_t width) {
    const std::vector<Tensor> inputs = picture({1, 3, 4, 2 + static_cast<int64_t>(width)});
    EXPECT_TRUE(
        are_close(session.run(inputs), reference_outputs(network, inputs), tolerance_for(360)));
  };
  for (std::size_t i = 0; i < 24; ++i) run(i % 12);
  EXPECT_EQ(plans, 12U);
  for (std::size_t width = 12; width < 120; ++width)
    plan(model, {{{1, 3, 4, 2 + static_cast<int64_t>(width)}}});
  run(1);
  EXPECT_EQ(plans, 121U);
}

TEST(Session, NamesInputsThatDoNotFitAndCarriesOn) {
  Session session(load(small_network()));
  const std::vector<Tensor> before = session.run(picture({1, 3, 4, 4}));
  EXPECT_THAT(
      [&] {
        session.run(picture({1, 4, 4, 3}));
      },
      fails_with(ErrorCode::bad_input,
                 "input 'x0' must be float32[?, 3, ?, ?], not float32[1, 4, 4, 3]"));
  EXPECT_THAT(
      [&] {
        session.run({{Tensor(DataType::float64, {1, 3, 4, 4})}});
      },
      fails_with(ErrorCode::bad_input, "not float64"));
  EXPECT_THAT([&] { session.run({}); },
              fails_with(ErrorCode::bad_input, "takes 1 input(s), not 0"));
  EXPECT_THAT(
      [&] {
        session.run(picture({1, 3, 1, 1}));
      },
      fails_with(ErrorCode::bad_input, "(MaxPool): a window of 2 does not fit"));
  EXPECT_TRUE(are_close(session.run(picture({1, 3, 4, 4})), before, 0));
}

TEST(Session, AnEmptyBatchGivesAnEmptyAnswer) {
  EXPECT_EQ(Session(load(small_network())).run(picture({0, 3, 4, 4}))[0].shape(), (Shape{0, 110}));
}

TEST(Session, ChecksTheCallersOutputs) {
  ModelBuilder model;
  model.output(model.node("Relu", {model.input({2})}));
  Session session(load(model));
  std::vector<Tensor> inputs = picture({2});
  std::vector<Tensor> wrong = picture({3});
  EXPECT_THAT([&] { session.run(inputs, wrong); },
              fails_with(ErrorCode::bad_argument, "must be float32[2]"));
  EXPECT_THAT([&] { session.run(inputs, inputs); },
              fails_with(ErrorCode::bad_argument, "overlaps"));
}

TEST(Model, UsesTunedKernelsUnlessToldOtherwise) {
  const auto kernels = [](Kernels choice) {
    std::vector<std::string> names;
    for (const Plan::Step& step :
         Session(load(small_network(), {.kernels = choice})).profile(picture({1, 3, 4, 4})).steps) {
      names.push_back(step.kernel.substr(0, step.kernel.find('.')));
    }
    return names;
  };
  EXPECT_THAT(kernels(Kernels::automatic),
              testing::ElementsAre("eigen", "picture", "depthwise", "pool", "dense", "pool",
                                   "dense", "eigen"));
  EXPECT_EQ(kernels(Kernels::eigen), std::vector<std::string>(8, "eigen"));
}

TEST(Model, ChecksItsOptions) {
  EXPECT_EQ(load(small_network(), {.device = "cpu"}).placement().device, "cpu");
  EXPECT_THAT([] { load(small_network(), {.device = "cuda:99"}); },
              fails_with(ErrorCode::device_unavailable, "cuda:99"));
  EXPECT_THAT([] { load(small_network(), {.device = "gpu"}); },
              fails_with(ErrorCode::bad_argument, "'gpu'"));
  EXPECT_THAT([] { load(small_network(), {.threads = -1}); },
              fails_with(ErrorCode::bad_argument, "threads"));
}

TEST(Session, AnInputThatDecidesAShapeIsAConstantOfEachPlan) {
  ModelBuilder builder;
  const std::string x = builder.input({6});
  const std::string rows = builder.input({1}, DataType::int64);
  builder.output(builder.node(
      "Reshape", {x, builder.node("Concat", {rows, builder.integers({-1})}, {{"axis", 0}})}));
  ScratchFolder folder;
  const Model model = Model::load(folder.write("model.onnx", builder.bytes()), {.device = "cpu"});
  Session session(model);
  std::vector inputs{Tensor(DataType::float32, {6}), Tensor(DataType::int64, {1})};
  for (const int64_t count : {2, 3, 2}) {
    inputs[1].mutable_values<int64_t>()[0] = count;
    EXPECT_EQ(session.run(inputs)[0].shape(), (Shape{count, 6 / count}));
  }
  EXPECT_THAT(
      [&] {
        plan(model, {{Shape{6}, Shape{1}}});
      },
      fails_with(ErrorCode::bad_input, "input 'x1' decide a shape"));
}

/// Gives the positive elements of its input, and the input itself.
ModelBuilder positive_elements() {
  ModelBuilder model;
  const std::string x = model.input({-1, 4});
  const std::string found = model.node("NonZero", {model.node("Relu", {x})});
  model.output(model.node("GatherND", {x, model.node("Transpose", {found})}));
  model.output(x);
  return model;
}

TEST(Session, OutputsOfAnyLengthOutlastTheNextRun) {
  Session session(load(positive_elements()));
  const std::vector first{make_tensor<float>({1, -2, 3, 0}, {1, 4})};
  const std::vector second{make_tensor<float>({0, 5, -1, 0}, {1, 4})};
  const std::vector<Tensor> kept = session.run(first);
  std::vector<Tensor> outputs = session.run(second);
  EXPECT_THAT(kept[0].values<float>(), testing::ElementsAre(1, 3));
  EXPECT_THAT(kept[1].values<float>(), testing::ElementsAre(1, -2, 3, 0));

  outputs[0].mutable_values<float>()[0] = 0;
  session.run(second, outputs);
  EXPECT_THAT(outputs[0].values<float>(), testing::ElementsAre(5));
  EXPECT_THAT([&] { session.run(first, outputs); },
              fails_with(ErrorCode::bad_argument, "must be float32[2]"));

  const auto each = session.run_batch({{first[0], second[0]}});
  EXPECT_TRUE(are_close(each.at(0), kept, 0));
  EXPECT_TRUE(are_close(each.at(1), outputs, 0));
  EXPECT_EQ(session.profile(first).steps.back().operation, "GatherND");
}

TEST(Session, ARecurrentLayerAllocatesNothingAndIgnoresItsThreads) {
  ModelBuilder model;
  model.output(model.node("LSTM",
                          {model.input({5, 2, 8}), model.weights({2, 520, 8}),
                           model.weights({2, 520, 130}, -0.1F, 0.1F)},
                          {{"direction", "bidirectional"}}));
  const std::vector<Tensor> inputs = picture({5, 2, 8});
  const Model threaded = load(model, {.threads = 3});
  EXPECT_EQ(allocations_in_second_run(threaded, inputs), 0U);
  EXPECT_TRUE(are_close(Session(threaded).run(inputs),
                        Session(load(model, {.threads = 1})).run(inputs), 0));
}

TEST(Session, ARunStopsBetweenStepsAndTheSessionCarriesOn) {
  Session session(load(small_network(), {.threads = 2}));
  const std::vector<Tensor> inputs = picture({1, 3, 8, 8});
  const std::vector<Tensor> expected = session.run(inputs);
  const auto run = [&] { return session.run(inputs); };
  std::stop_source source;
  {
    const StopWhen asked(source.get_token());
    const StopWhen late(StopWhen::Clock::now() + std::chrono::hours(1));
    EXPECT_TRUE(are_close(run(), expected, 0));
    int steps = 0;
    const StopWhen from_within([&] { return ++steps == 4 && !source.request_stop(); });
    EXPECT_THAT(run, fails_with(ErrorCode::cancelled, "cancelled"));
    EXPECT_EQ(steps, 4);
    std::jthread([&] { EXPECT_TRUE(are_close(run(), expected, 0)); }).join();
  }
  {
    const StopWhen late(StopWhen::Clock::now());
    EXPECT_THAT(run, fails_with(ErrorCode::timed_out, "deadline"));
  }
  EXPECT_TRUE(are_close(run(), expected, 0));
}

}  // namespace
}  // namespace infer::test
