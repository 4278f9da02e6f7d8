// Dynamically quantised layers on the products of bytes, against the file's own nodes.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "cpu/case.h"
#include "onnx.pb.h"
#include "support/narrow_sets.h"

namespace infer::test {
namespace {

/// A fully connected layer or a 1x1 convolution, as ONNX Runtime's `quantize_dynamic` writes it.
std::string dynamic_layer(Case& c, const std::string& x, const Shape& shape, int64_t outputs) {
  const bool is_conv = shape.size() == 4;
  const bool is_signed = c.dice.one_in(2);
  const auto bytes = [&](const Shape& extent, int64_t least, int64_t most) {
    std::vector<std::uint8_t> raw(element_count(extent));
    for (auto& byte : raw)
      byte = static_cast<std::uint8_t>(c.dice.between(least, most) ^ (is_signed ? 128 : 0));
    return c.model.constant(
        is_signed ? make_tensor(std::vector<std::int8_t>(raw.begin(), raw.end()), extent)
                  : make_tensor(raw, extent));
  };
  const std::string levels = c.model.node("DynamicQuantizeLinear", {x});
  auto& node = *c.model.proto().mutable_graph()->mutable_node()->rbegin();
  node.add_output(levels + "_scale");
  node.add_output(levels + "_zero");
  const int64_t spread = c.dice.pick({0, 40});
  const std::string zeros =
      bytes(c.dice.one_in(2) ? Shape{} : Shape{outputs}, 128 - spread, 128 + spread);
  const std::string sums = c.model.node(
      is_conv ? "ConvInteger" : "MatMulInteger",
      {levels,
       bytes(is_conv ? Shape{outputs, shape[1], 1, 1} : Shape{shape.back(), outputs}, 0, 255),
       levels + "_zero", zeros});
  const Shape channels = is_conv ? Shape{outputs, 1, 1} : Shape{outputs};
  const std::string scales =
      c.model.node("Mul", {levels + "_scale", c.model.weights(channels, 1e-3F, 2e-3F)});
  const std::string real = c.model.node("Mul", {c.model.node("Cast", {sums}, {{"to", 1}}), scales});
  return c.model.node("Add", {real, c.model.weights(channels)});
}

Network any_dynamic_layer(Case& c) {
  const int64_t depth = c.dice.pick({3, 16, 30, 65});
  const int64_t rows = c.dice.pick({1, 5, 70});
  const Shape shape =
      c.dice.one_in(2) ? Shape{1, depth, c.dice.between(1, 3), rows} : Shape{1, rows, depth};
  const bool has_residual = c.dice.one_in(3);
  std::string x = c.model.input(shape);
  // A layer before this one makes the map channels-last.
  if (shape.size() == 4) x = c.model.node("MaxPool", {x}, {{"kernel_shape", Shape{1, 1}}});
  std::string y = dynamic_layer(c, x, shape, has_residual ? depth : c.dice.pick({2, 32, 100}));
  if (has_residual) y = c.model.node("Add", {y, x});
  c.model.output(c.activated({y, 0}).name);
  return import_model(c.model);
}

TEST(DynamicQuantization, MultipliesBytesWithAnyZeroPoints) {
  for_each_case(60, [](Case& c) {
    const Network network = any_dynamic_layer(c);
    std::vector<Tensor> inputs = random_inputs(network);
    const float shift = c.dice.pick({0.0F, 0.5F, -2.0F});
    const float factor = c.dice.pick({1.0F, 1.0F, 3.0F, 0.0F});
    for (float& x : inputs[0].mutable_values<float>()) x = (x + shift) * factor;
    const std::vector<Tensor> expected = reference_outputs(network, inputs);
    for (const cpu::KernelSet& set : sets_with_bytes()) {
      const auto [outputs, plan] = checked_run(network, inputs, set, 3);
      EXPECT_TRUE(are_close(outputs, expected, 1e-6)) << set.name;
      EXPECT_THAT(plan.steps,
                  testing::Contains(testing::AllOf(
                      testing::Field(&Plan::Step::kernel, testing::StartsWith("dynamic")),
                      testing::Field(&Plan::Step::type, "int8"))));
    }
  });
}

TEST(DynamicQuantization, NeverMakesANanOrAnInfinityFinite) {
  for_each_case(12, [](Case& c) {
    const Shape shape{1, 3, 40};
    c.model.output(dynamic_layer(c, c.model.input(shape), shape, 5));
    const Network network = import_model(c.model);
    std::vector<Tensor> inputs = random_inputs(network);
    inputs[0].mutable_values<float>()[c.dice.between(0, 39)] =
        c.dice.pick({std::numeric_limits<float>::quiet_NaN(), HUGE_VALF, -HUGE_VALF});
    const auto backend = cpu::make_backend(sets_with_bytes()[0], Kernels::automatic, ThreadPool(1));
    EXPECT_FALSE(std::isfinite(backend_outputs(network, *backend, inputs)[0].values<float>()[0]));
  });
}

}  // namespace
}  // namespace infer::test
