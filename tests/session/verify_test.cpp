// Quantised models on a back end that computes in floats, as a GPU does.
#include "engine/session/verify.h"

#include <numeric>

#include "engine/session/engine.h"
#include "support/errors.h"
#include "support/harness.h"

namespace infer::test {
namespace {

/// Deep enough for one level to spread. `gain` scales the weights of the second layer.
ModelBuilder quantised_network(float gain = 1) {
  constexpr int64_t depth = 16;
  ModelBuilder model;
  std::mt19937 random;
  const std::string zero = model.constant(Tensor(DataType::int8, {}));
  const auto rounded = [&](const std::string& x) {
    const std::string scale = model.scalar(0.02F);
    return model.node("DequantizeLinear",
                      {model.node("QuantizeLinear", {x, scale, zero}), scale, zero});
  };
  std::string x = rounded(model.input({1, depth, 8, 8}));
  for (int layer = 0; layer < 6; ++layer) {
    Tensor levels(DataType::int8, {depth, depth, 3, 3});
    for (std::byte& level : levels.mutable_bytes()) level = static_cast<std::byte>(random());
    const std::string weights =
        model.node("DequantizeLinear",
                   {model.constant(levels), model.scalar(0.001F * (layer == 1 ? gain : 1))});
    x = rounded(model.node("Conv", {x, weights}, {{"auto_pad", "SAME_UPPER"}}));
  }
  model.output(x);
  return model;
}

Graph graph_of(const ModelBuilder& model) {
  Graph graph = import_model(model).graph;
  simplify(graph);
  return graph;
}

/// Checks a network with this gain, in floats, against the true one.
double verify_with_gain(float gain) {
  const Signature inputs{{{DataType::float32, {1, 16, 8, 8}}}};
  const auto plan = [&](const Graph& graph, Kernels kernels) {
    return compile(graph, open_cpu({.threads = 1, .kernels = kernels}), inputs);
  };
  const Graph graph = graph_of(quantised_network());
  return Trial(*plan(graph_of(quantised_network(gain)), Kernels::eigen))
      .compare(graph, *plan(graph, Kernels::automatic), Precision::fp32);
}

TEST(Verify, AllowsAQuantisedModelItsTiesAndNoMore) {
  EXPECT_GT(verify_with_gain(1.0001F), 1e-3);  // More than a float model may differ by.
  EXPECT_THAT([] { verify_with_gain(1.3F); },
              fails_with(ErrorCode::device_unavailable, "wrong result"));
}

/// Pools each picture, and gives the places of the batch the answers of those at `order`.
Graph pooling_in_order(const Shape& order) {
  ModelBuilder model;
  const std::string means = model.node("GlobalAveragePool", {model.input({-1, 3, 32, 32})});
  model.output(order.empty() ? means : model.node("Gather", {means, model.integers(order)}));
  return graph_of(model);
}

TEST(Verify, FourPicturesOnTheCpuShowAMixUpAnywhereInABatch) {
  const auto cpu = open_cpu({.threads = 1});
  const Graph right = pooling_in_order({});
  const auto compare = [&](const Shape& order) {
    const SharedPlan plan =
        compile(pooling_in_order(order), cpu, {{{DataType::float32, {16, 3, 32, 32}}}});
    const Trial trial(*plan);
    EXPECT_EQ(trial.sample()->types[0].shape[0], 4);
    return trial.compare(right, *compile(right, cpu, *trial.sample()), Precision::fp16);
  };
  Shape order(16);
  std::iota(order.begin(), order.end(), 0);
  EXPECT_LT(compare(order), 1e-6);
  for (std::size_t place = 1; place < order.size(); ++place) {
    Shape mixed = order;
    mixed[place] = order[place - 1];
    EXPECT_THAT([&] { compare(mixed); }, fails_with(ErrorCode::device_unavailable, "wrong result"));
  }
}

TEST(Model, MakesFloatWeightsOnceIfItsKernelsTakeNoIntegers) {
  const Model model =
      Model::from_bytes(quantised_network().bytes(), {.device = "cpu", .kernels = Kernels::eigen});
  const Graph& graph = Engine::of(model)->network().graph;
  const auto has_floats = [&](const Node& node) {
    return node.op == "Conv" && graph.type(node.inputs[weights_input]).element == DataType::float32;
  };
  EXPECT_EQ(std::ranges::count_if(graph.nodes, has_floats), 6);
}

}  // namespace
}  // namespace infer::test
