// Every kind of layer on the products of int16.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <set>

#include "cpu/case.h"
#include "support/narrow_sets.h"

namespace infer::test {
namespace {

using testing::Each;
using testing::Field;
using testing::IsSupersetOf;

/// Of one layer's largest output. TF32 would need about as much.
constexpr double direct_error = 5e-4;

/// Multiplies each element by the factor for its position along `axis`.
Tensor scaled(Tensor tensor, std::size_t axis, std::span<const float> factors) {
  const int64_t inner = dense_strides(tensor.shape())[axis];
  for (int64_t i = 0; float& x : tensor.mutable_values<float>())
    x *= factors[i++ / inner % tensor.shape()[axis]];
  return tensor;
}

/// One convolution of any window, or one matrix product.
struct OneLayer {
  explicit OneLayer(Case& c) : random(static_cast<unsigned>(c.dice.between(0, 1000))) {
    const int64_t groups = c.dice.pick({1, 1, 1, 2});
    const int64_t depth = c.dice.pick({3, 5, 8, 15, 17, 24, 33});
    const int64_t outputs = groups * c.dice.pick({15, 31, 40, 65, 97});
    if (c.dice.one_in(4)) {
      input = random_tensor({c.dice.pick({1, 7, 19}), depth}, random);
      weights = random_tensor({outputs, depth}, random);
      return;
    }
    input = random_tensor(
        {c.dice.between(1, 2), groups * depth, c.dice.between(3, 6), c.dice.between(5, 11)},
        random);
    weights = random_tensor({outputs, depth, c.dice.between(1, 3), c.dice.between(1, 3)}, random);
    window = {{"group", groups},
              {"pads", Shape{c.dice.between(0, 1), c.dice.between(0, 2), c.dice.between(0, 1), 0}},
              {"dilations", Shape{1, c.dice.pick({1, 1, 2})}},
              {"strides", Shape{c.dice.between(1, 2), c.dice.between(1, 2)}}};
  }

  [[nodiscard]] Network network() const {
    ModelBuilder model;
    const std::vector inputs{model.input(input.shape()), model.constant(weights),
                             model.weights({weights.shape()[0]})};
    model.output(window.empty() ? model.node("Gemm", inputs, {{"transB", 1}})
                                : model.node("Conv", inputs, window));
    return import_model(model);
  }

  std::mt19937 random;
  Tensor input{DataType::float32, {}};
  Tensor weights{DataType::float32, {}};
  Attributes window;
};

class Int16 : public testing::Test {
 protected:
  void SetUp() override {
    if (sets_.empty()) GTEST_SKIP() << "this processor has no products of int16";
  }

  /// The outputs of each set.
  std::vector<std::vector<Tensor>> run(const Network& network, std::span<const Tensor> inputs) {
    std::vector<std::vector<Tensor>> results;
    for (std::size_t i = 0; i < sets_.size(); ++i) {
      const auto [outputs, plan] = checked_run(network, inputs, sets_[i], 3, Precision::fast);
      results.push_back(outputs);
      for (const Plan::Step& step : plan.steps) {
        if (step.type == "int16") reached_[i].insert(step.kernel.substr(0, step.kernel.find('.')));
      }
    }
    return results;
  }

  /// Calls `visit(actual, expected)` on each element of each set's output.
  template <typename Visit>
  void compare(const OneLayer& layer, const Visit& visit) {
    const Network network = layer.network();
    const Tensor expected = reference_outputs(network, {{layer.input}})[0];
    for (const auto& outputs : run(network, {{layer.input}})) {
      for (std::size_t i = 0; i < expected.values<float>().size() && !HasFailure(); ++i)
        visit(outputs[0].values<float>()[i], expected.values<float>()[i]);
    }
  }

  void expect_near(const Network& network, std::span<const Tensor> inputs, double tolerance) {
    const std::vector<Tensor> expected = reference_outputs(network, inputs);
    for (const auto& outputs : run(network, inputs))
      EXPECT_TRUE(are_close(outputs, expected, tolerance));
  }

  std::vector<cpu::KernelSet> sets_ = sets_with_int16();
  /// For each set, the kernels of the steps that ran in int16.
  std::vector<std::set<std::string>> reached_{sets_.size()};
};

TEST_F(Int16, LayersStayNearFloats) {
  for_each_case(120, [&](Case& c) {
    const OneLayer layer(c);
    expect_near(layer.network(), {{layer.input}}, direct_error);
  });
  EXPECT_THAT(reached_, Each(IsSupersetOf({"dense", "picture"})));
}

TEST_F(Int16, ChannelsMayDifferInScaleByTenThousand) {
  for_each_case(40, [&](Case& c) {
    OneLayer layer(c);
    std::vector<float> up(layer.input.shape()[1]);
    std::vector<float> down(layer.weights.shape()[1]);
    for (float& factor : down) factor = c.dice.pick({0.01F, 1.0F, 100.0F});
    for (std::size_t i = 0; i < up.size(); ++i) up[i] = 1 / down[i % down.size()];
    layer.input = scaled(layer.input, 1, up);
    layer.weights = scaled(layer.weights, 1, down);
    expect_near(layer.network(), {{layer.input}}, direct_error);
  });
}

// Outputs whose windows miss the pixel are below 100, and must be as right as without it.
TEST_F(Int16, ABlazingPixelCostsOnlyItsOwnWindowsAndABlackPictureNothing) {
  for_each_case(40, [&](Case& c) {
    OneLayer layer(c);
    const std::span<float> x = layer.input.mutable_values<float>();
    x[c.dice.between(0, std::ssize(x) - 1)] = 1e12F;
    compare(layer, [](float actual, float expected) {
      EXPECT_NEAR(actual, expected, std::abs(expected) < 100 ? 1e-2 : 1e8);
    });
    std::ranges::fill(x, 0.0F);
    expect_near(layer.network(), {{layer.input}}, 0);
  });
}

TEST_F(Int16, NaNAndInfinityReachTheirOwnOutputsAndNoOthers) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for_each_case(40, [&](Case& c) {
    OneLayer layer(c);
    const std::span<float> x = layer.input.mutable_values<float>();
    x[c.dice.between(0, std::ssize(x) - 1)] =
        c.dice.pick({infinity, -infinity, std::numeric_limits<float>::quiet_NaN()});
    compare(layer, [](float actual, float expected) {
      EXPECT_EQ(std::isnan(actual), !std::isfinite(expected));
    });
  });
}

// No scale would suit both halves, and the weights do not show that they differ.
TEST_F(Int16, OutputsThatShareNoInputsStayInFloats) {
  constexpr int64_t side = 64;
  std::vector<float> weights(side * side);
  for (int64_t i = 0; i < side * side; ++i) weights[i] = i / side % 2 == i % 2 ? 1 : 0;
  ModelBuilder model;
  model.output(model.node(
      "MatMul", {model.input({9, side}), model.constant(make_tensor(weights, {side, side}))}));
  const Network network = import_model(model);
  run(network, random_inputs(network));
  EXPECT_THAT(reached_, Each(testing::IsEmpty()));
}

TEST_F(Int16, WinogradMagnifiesTheErrorNoMoreThanItsForms) {
  for_each_case(24, [&](Case& c) {
    const auto kernel = c.dice.pick<Shape>({{3, 3}, {3, 3}, {5, 5}, {1, 7}, {7, 1}, {3, 1}});
    const Map x = c.input({c.dice.between(1, 2), c.dice.pick({32, 48}), c.dice.pick({4, 8, 17}),
                           c.dice.pick({6, 12, 24})});
    c.output(c.activated(c.conv(x, c.dice.pick({48, 80}), kernel, {{"auto_pad", "SAME_UPPER"}})));
    const Network network = import_model(c.model);
    expect_near(network, random_inputs(network), cpu::max_winograd_error * direct_error / 2);
  });
  EXPECT_THAT(reached_, Each(IsSupersetOf({"winograd2x4", "winograd1x6"})));
  EXPECT_THAT(reached_, testing::Contains(testing::Contains("winograd4x4")));
}

/// A first layer, an inverted residual, a gate and a classifier.
Network small_network(unsigned seed, int64_t batch) {
  Case c(seed);
  const Attributes same{{"auto_pad", "SAME_UPPER"}};
  const Map picture = c.input({batch, 3, c.dice.between(2, 12), c.dice.between(1, 5)});
  const Map x = c.activated(c.conv(picture, c.dice.between(23, 26), {3, 3}, same));
  const Map wide = c.activated(c.conv(x, c.dice.between(63, 66)));
  const Map y = c.sum(
      c.conv(c.activated(c.conv(wide, wide.channels, {3, 3}, same, wide.channels)), x.channels), x);
  const Map mean{c.model.node("GlobalAveragePool", {y.name}), y.channels};
  const std::string gate = c.model.node("Sigmoid", {c.conv(mean, y.channels).name});
  c.output(c.conv({c.model.node("Mul", {y.name, gate}), y.channels}, 70));
  c.model.output(c.model.node("MatMul", {c.model.node("Flatten", {mean.name}),
                                         c.model.weights({y.channels, 40}, -0.3F, 0.3F)}));
  return import_model(c.model);
}

Tensor last_image(const Tensor& batch) {
  Shape shape = batch.shape();
  shape[0] = 1;
  const std::span<const float> values = batch.values<float>().last(element_count(shape));
  return make_tensor(std::vector(values.begin(), values.end()), shape);
}

TEST_F(Int16, ANetworkStaysNearFloatsAndAnImageIgnoresItsBatch) {
  constexpr double layers = 5;
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const Network network = small_network(seed, 3);
    const std::vector<Tensor> inputs = random_inputs(network);
    const std::vector<Tensor> expected = reference_outputs(network, inputs);
    const auto together = run(network, inputs);
    const auto alone = run(small_network(seed, 1), {{last_image(inputs[0])}});
    for (std::size_t i = 0; i < sets_.size(); ++i) {
      EXPECT_TRUE(are_close(together[i], expected, layers * direct_error)) << sets_[i].name;
      EXPECT_TRUE(
          are_close({{last_image(together[i][0]), last_image(together[i][1])}}, alone[i], 0))
          << sets_[i].name;
    }
  }
  EXPECT_THAT(reached_, Each(testing::IsSupersetOf({"bands", "gated", "dense"})));
}

TEST_F(Int16, NeedsToBeAskedFor) {
  const Network network = small_network(0, 1);
  for (const Precision precision : {Precision::automatic, Precision::fp32, Precision::tf32}) {
    const Plan plan = checked_run(network, random_inputs(network), sets_[0], 2, precision).plan;
    EXPECT_THAT(plan.steps, Each(Field(&Plan::Step::type, "fp32")));
  }
}

}  // namespace
}  // namespace infer::test
