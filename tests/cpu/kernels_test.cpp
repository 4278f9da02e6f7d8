// Each kind of work against its plain evaluation, over random shapes, on every back end.
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/gpu/fault.h"
#include "support/dice.h"
#include "support/harness.h"

namespace infer::test {
namespace {

std::string random_activation(ModelBuilder& model, Dice& dice, const std::string& x) {
  const auto op =
      dice.pick<std::string>({"Identity", "Identity", "Relu", "Clip", "LeakyRelu", "HardSigmoid",
                              "HardSwish", "Sigmoid", "Swish", "Tanh", "Gelu", "Mish", "Elu"});
  return op == "Clip" ? model.node(op, {x, model.scalar(-0.25F), model.scalar(0.75F)})
                      : model.node(op, {x});
}

struct RandomWindow {
  RandomWindow(Dice& dice, bool is_pool) {
    const int64_t dimensions = dice.one_in(8) ? 1 : 2;
    Shape strides;
    Shape dilations;
    Shape pads(2 * dimensions);
    for (int64_t i = 0; i < dimensions; ++i) {
      kernel.push_back(dice.pick({1, 1, 2, 3, 3, 3, 5, 7, 9}));
      strides.push_back(dice.pick({1, 1, 1, 2, 2, 3}));
      dilations.push_back(dice.pick({1, 1, 1, 1, 2}));
      const int64_t reach = (kernel[i] - 1) * dilations[i] + 1;
      // A convolution's window may lie wholly in the padding.
      pads[i] = dice.between(0, is_pool ? kernel[i] - 1 : reach) * dice.between(0, 1);
      pads[dimensions + i] = dice.between(0, is_pool ? kernel[i] - 1 : reach) * dice.between(0, 1);
      extent.push_back(std::max<int64_t>(1, reach - pads[i] - pads[dimensions + i]) +
                       dice.between(0, i + 1 == dimensions ? 26 : 6));
    }
    attributes = {{"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}};
    if (dice.one_in(6)) {
      attributes["auto_pad"] = dice.pick<std::string>({"SAME_UPPER", "SAME_LOWER"});
    } else {
      attributes["pads"] = pads;
    }
  }

  static Shape after(Shape front, const Shape& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
  }

  Shape kernel;
  Shape extent;
  Attributes attributes;
};

class Kernel : public testing::Test {
 protected:
  /// `build` adds nodes to a model and returns the longest sum in them.
  template <typename Build>
  void check(unsigned cases, const Build& build) {
    for (unsigned seed = 0; seed < cases && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      Dice dice(seed);
      ModelBuilder model(21);
      const int64_t terms = build(model, dice);
      expect_matches_reference(model, backends_, tolerance_for(terms));
    }
  }

  const std::vector<NamedBackend> backends_ = all_backends();
};

/// With a bias, a residual, an activation and a concatenation around it, each now and then.
int64_t add_convolution(ModelBuilder& model, Dice& dice, int64_t groups, int64_t inputs,
                        int64_t outputs) {
  RandomWindow window(dice, false);
  window.attributes["group"] = groups;
  const int64_t terms = inputs * element_count(window.kernel);
  const float range = 2 / std::sqrt(static_cast<float>(terms));
  const std::string x =
      model.input(RandomWindow::after({dice.between(1, 2), groups * inputs}, window.extent));
  const auto conv = [&] {
    const Shape shape = RandomWindow::after({groups * outputs, inputs}, window.kernel);
    return model.node(
        "Conv",
        {x, model.weights(shape, -range, range), dice.one_in(4) ? "" : model.weights({shape[0]})},
        window.attributes);
  };
  const std::string other = conv();
  const std::string y =
      random_activation(model, dice, dice.one_in(2) ? model.node("Add", {conv(), other}) : conv());
  model.output(dice.one_in(2) ? model.node("Concat", {other, y}, {{"axis", 1}}) : y);
  return terms;
}

TEST_F(Kernel, DenseConvolution) {
  check(150, [](ModelBuilder& model, Dice& dice) {
    return add_convolution(model, dice, 1, dice.between(1, 12), dice.between(2, 40));
  });
}

TEST_F(Kernel, GroupedConvolution) {
  check(60, [](ModelBuilder& model, Dice& dice) {
    return add_convolution(model, dice, dice.between(2, 4), dice.between(1, 5),
                           dice.between(1, 18));
  });
}

TEST_F(Kernel, GroupsThatShareAVector) {
  check(40, [](ModelBuilder& model, Dice& dice) {
    const int64_t width = dice.pick({2, 4, 8});
    const int64_t channels = dice.pick({16, 48});
    const auto pad = [&] { return dice.between(0, 1); };
    const Attributes window{{"group", channels / width},
                            {"strides", Shape{dice.between(1, 2), dice.between(1, 2)}},
                            {"pads", Shape{pad(), pad(), pad(), pad()}}};
    const std::string x =
        model.input({dice.between(1, 2), channels, dice.between(3, 5), dice.between(8, 20)});
    const auto conv = [&] {
      return model.node(
          "Conv",
          {x, model.weights({channels, width, 3, 3}, -0.3F, 0.3F), model.weights({channels})},
          window);
    };
    model.output(random_activation(model, dice, model.node("Add", {conv(), conv()})));
    return 9 * width;
  });
}

TEST_F(Kernel, DepthwiseConvolution) {
  check(250, [](ModelBuilder& model, Dice& dice) {
    return add_convolution(model, dice, dice.between(1, dice.pick({26, 26, 70})), 1, 1);
  });
}

TEST_F(Kernel, ConvolutionOverAVolumeThatNeedsOnlyTwoAxes) {
  check(20, [](ModelBuilder& model, Dice& dice) {
    const auto kernel = dice.pick<Shape>({{1, 1, 1}, {1, 3, 3}, {3, 1, 1}, {2, 4, 5}});
    const int64_t groups = dice.pick({1, 8});
    const Shape pads{kernel[0] / 2, 0, 0, kernel[0] / 2, 0, 0};
    const std::string y =
        model.node("Conv",
                   {model.input({2, 8, 3, 4, 5}),
                    model.weights(RandomWindow::after({8, 8 / groups}, kernel), -0.2F, 0.2F),
                    model.weights({8})},
                   {{"group", groups}, {"pads", pads}});
    model.output(random_activation(model, dice, y));
    return 8 * element_count(kernel);
  });
}

TEST_F(Kernel, PointwiseConvolutionOverManyBlocksAndPanels) {
  check(12, [](ModelBuilder& model, Dice& dice) {
    const int64_t inputs = dice.pick({3, 64, 520});
    const std::string x = model.input({1, inputs, dice.pick({1, 7, 25}), dice.pick({7, 29})});
    model.output(model.node("Conv", {x, model.weights({dice.between(30, 140), inputs, 1, 1})}));
    return inputs;
  });
}

TEST_F(Kernel, ConvolutionWithWeightsThatAreInputs) {
  check(5, [](ModelBuilder& model, Dice& dice) {
    const int64_t outputs = dice.between(1, 9);
    model.output(model.node("Conv", {model.input({1, 4, 6, 5}), model.input({outputs, 4, 3, 2}),
                                     model.input({outputs})}));
    return 24;
  });
}

TEST_F(Kernel, Pooling) {
  check(200, [](ModelBuilder& model, Dice& dice) {
    RandomWindow window(dice, true);
    const auto op = dice.pick<std::string>(
        {"MaxPool", "MaxPool", "AveragePool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"});
    window.attributes["ceil_mode"] = dice.between(0, 1);
    if (op == "AveragePool") window.attributes["count_include_pad"] = dice.between(0, 1);
    if (op.starts_with("Global")) window.attributes.clear();
    const std::string x =
        model.input(RandomWindow::after({dice.between(1, 2), dice.between(1, 45)}, window.extent));
    model.output(model.node(
        "Concat", {model.node(op, {x}, window.attributes), model.node(op, {x}, window.attributes)},
        {{"axis", 1}}));
    return element_count(window.extent);
  });
}

TEST_F(Kernel, Gemm) {
  check(100, [](ModelBuilder& model, Dice& dice) {
    const int64_t rows = dice.pick({1, 1, 2, 7, 100});
    const int64_t columns = dice.pick({1, 5, 16, 33, 100});
    const int64_t depth = dice.pick({1, 8, 31, 300});
    const bool flip_a = dice.one_in(4);
    const bool flip_b = dice.one_in(2);
    const Shape b = flip_b ? Shape{columns, depth} : Shape{depth, columns};
    const auto bias =
        dice.pick<Shape>({{}, {columns}, {columns}, {1, columns}, {rows, 1}, {rows, columns}});
    const std::string y =
        model.node("Gemm",
                   {model.input(flip_a ? Shape{depth, rows} : Shape{rows, depth}),
                    dice.one_in(4) ? model.input(b) : model.weights(b, -0.2F, 0.2F),
                    dice.one_in(4) ? "" : model.weights(bias)},
                   {{"transA", int64_t{flip_a}},
                    {"transB", int64_t{flip_b}},
                    {"alpha", dice.pick({1.0F, 1.0F, 0.5F})},
                    {"beta", dice.pick({1.0F, 1.0F, -2.0F})}});
    model.output(random_activation(model, dice, y));
    return 16 * depth;  // The activation may shrink the output, but not its error.
  });
}

TEST_F(Kernel, MatMulWithBroadcastBatches) {
  check(60, [](ModelBuilder& model, Dice& dice) {
    const auto a = dice.pick<Shape>({{9}, {4, 9}, {3, 4, 9}, {2, 1, 4, 9}});
    const auto b = dice.pick<Shape>({{9}, {9, 5}, {1, 9, 5}, {3, 9, 5}, {2, 3, 9, 5}});
    model.output(
        model.node("MatMul", {model.input(a), dice.one_in(2) ? model.input(b) : model.weights(b)}));
    return 9;
  });
}

Shape random_shape(Dice& dice) {
  Shape shape(dice.between(1, 4));
  for (int64_t& dim : shape) dim = dice.pick({1, 2, 3, 9, 20});
  return shape;
}

TEST_F(Kernel, BroadcastArithmetic) {
  check(100, [](ModelBuilder& model, Dice& dice) {
    const Shape whole = random_shape(dice);
    const auto part = [&] {
      Shape shape(whole.begin() + dice.between(0, 1), whole.end());
      for (int64_t& dim : shape) dim = dice.one_in(3) ? 1 : dim;
      return shape;
    };
    const auto op = dice.pick<std::string>({"Add", "Sub", "Mul", "Div", "Max", "Min"});
    const std::string y = model.node(
        op,
        {model.input(part()), op == "Div" ? model.weights(part(), 0.5F, 2) : model.input(part())});
    model.output(random_activation(model, dice, y));
    return 1;
  });
}

TEST_F(Kernel, SoftmaxAndReductions) {
  check(100, [](ModelBuilder& model, Dice& dice) {
    const Shape shape = random_shape(dice);
    const std::string x = model.input(shape);
    Shape axes;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (dice.one_in(2)) axes.push_back(axis);
    }
    const auto op =
        dice.pick<std::string>({"ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceL2"});
    const Attributes keep{{"keepdims", dice.between(0, 1)}};
    model.output(model.node(op, {x, model.integers(axes)}, keep));
    model.output(model.node(dice.pick({"Softmax", "LogSoftmax"}), {x},
                            {{"axis", dice.between(-std::ssize(shape), 0)}}));
    return op == "ReduceSum" ? element_count(shape) : 20;
  });
}

TEST_F(Kernel, Normalizations) {
  check(100, [](ModelBuilder& model, Dice& dice) {
    const int64_t groups = dice.pick({1, 2, 3, 8});
    const int64_t channels = groups * dice.pick({1, 3, 4, 9});
    const Shape shape{dice.between(1, 3), channels, dice.pick({3, 17}), dice.pick({5, 19})};
    // Far from 0, so that a variance taken as a difference of squares would be caught.
    const std::string x = model.node("Add", {model.input(shape), model.scalar(4)});
    const auto normalized = [&](const char* op, int64_t size, const Attributes& attributes) {
      model.output(model.node(op, {x, model.weights({size}), model.weights({size})}, attributes));
    };
    normalized("InstanceNormalization", channels, {});
    normalized("GroupNormalization", channels, {{"num_groups", groups}});
    normalized("LayerNormalization", shape[3], {{"epsilon", 0.1F}});
    model.output(
        model.node("LayerNormalization", {x, model.weights({shape[2], shape[3]})}, {{"axis", 2}}));
    model.output(model.node(
        "LRN", {x},
        {{"size", dice.pick({1, 2, 5, 99})}, {"alpha", 0.5F}, {"beta", dice.pick({0.75F, 0.4F})}}));
    return 100;
  });
}

TEST_F(Kernel, Resize) {
  check(100, [](ModelBuilder& model, Dice& dice) {
    const int64_t channels = dice.pick({1, 3, 8, 21});
    std::string x =
        model.input({dice.between(1, 2), channels, dice.between(3, 20), dice.between(3, 20)});
    if (dice.one_in(2)) x = model.node("MaxPool", {x}, {{"kernel_shape", Shape{1, 1}}});
    const auto scale = [&] { return dice.pick({0.4F, 1.0F, 1.7F, 2.0F, 4.0F}); };
    const std::string y =
        model.node("Resize", {x, "", model.constant(make_vector<float>({1, 1, scale(), scale()}))},
                   {{"mode", dice.pick<std::string>({"nearest", "linear", "cubic"})}});
    model.output(dice.one_in(2) ? model.node("Relu", {y}) : y);
    return 16;
  });
}

TEST_F(Kernel, ProductsOfTwoInputs) {
  check(20, [](ModelBuilder& model, Dice& dice) {
    const int64_t depth = dice.pick({1, 15, 64});
    const std::string y = model.node("MatMul", {model.input({2, 3, dice.between(3, 20), depth}),
                                                model.input({3, depth, dice.between(1, 70)})});
    model.output(random_activation(model, dice, y));
    return 16 * depth;
  });
}

TEST_F(Kernel, BytesWiden) {
  std::vector<std::uint8_t> bytes(259);
  std::iota(bytes.begin(), bytes.end(), 0);
  ModelBuilder model;
  model.output(model.node("Cast", {model.input({259}, DataType::uint8)}, {{"to", 1}}));
  const std::vector<Tensor> expected{make_vector(std::vector<float>(bytes.begin(), bytes.end()))};
  expect_outputs(import_model(model), std::vector{make_vector(bytes)}, expected, backends_, 0);
}

TEST_F(Kernel, Rearrangements) {
  check(100, [](ModelBuilder& model, Dice& dice) {
    const Shape shape = random_shape(dice);
    const int64_t rank = std::ssize(shape);
    const std::string x = model.input(shape);
    Shape order;
    Shape pads(2 * rank);
    for (int64_t axis = 0; axis < rank; ++axis)
      order.insert(order.begin() + dice.between(0, axis), axis);
    for (int64_t& amount : pads) amount = dice.between(0, 2);
    const int64_t axis = dice.between(0, rank - 1);
    model.output(model.node("Transpose", {x}, {{"perm", order}}));
    model.output(model.node("Pad", {x, model.integers(pads), model.scalar(7)}));
    model.output(model.node("Concat", {x, x}, {{"axis", axis}}));
    model.output(model.node("Gather", {x, model.integers({-1, 0})}, {{"axis", axis}}));
    model.output(model.node(
        "Slice", {x, model.integers({dice.between(-9, 9)}), model.integers({dice.between(-30, 30)}),
                  model.integers({axis}), model.integers({dice.pick({-2, -1, 1, 3})})}));
    return 0;
  });
}

TEST_F(Kernel, ActivationsKeepNaNAndSurviveExtremes) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<Tensor> inputs{
      make_vector<float>({nan, -200, -20, -1, 0, 1e-5F, 1, 20, 200, nan, 3})};
  for (const char* op :
       {"Relu", "LeakyRelu", "HardSigmoid", "HardSwish", "Sigmoid", "Swish", "Tanh"}) {
    ModelBuilder model;
    model.output(model.node(op, {model.input({11})}));
    const Network network = import_model(model);
    for (const NamedBackend& each : backends_) {
      EXPECT_TRUE(are_close(backend_outputs(network, *each.backend, inputs),
                            reference_outputs(network, inputs), tolerance_for(1)))
          << op << " on " << each.name;
    }
  }
}

TEST_F(Kernel, NaNIsNotHiddenByAFusedReluOrAMaxPool) {
  ModelBuilder model;
  const std::string conv =
      model.node("Conv", {model.input({1, 2, 4, 4}), model.weights({11, 2, 1, 1})});
  model.output(
      model.node("MaxPool", {model.node("Relu", {conv})}, {{"kernel_shape", Shape{2, 2}}}));
  const Network network = import_model(model);
  std::vector<Tensor> inputs = random_inputs(network);
  inputs[0].mutable_values<float>()[5] = std::numeric_limits<float>::quiet_NaN();
  const std::vector<Tensor> expected = reference_outputs(network, inputs);
  ASSERT_TRUE(std::isnan(expected[0].values<float>()[0]));
  for (const NamedBackend& each : backends_) {
    std::vector<Tensor> outputs;
    const auto fault =
        gpu::fault_from([&] { outputs = backend_outputs(network, *each.backend, inputs); });
    if (each.backend->device() == "cpu") {
      EXPECT_TRUE(are_close(outputs, expected, tolerance_for(2))) << each.name;
    } else {
      EXPECT_TRUE(fault && fault->kind() == gpu::Fault::Kind::input)
          << "a GPU leaves it to the CPU";
    }
  }
}

// Equal lengths do not make a window the identity.
TEST_F(Kernel, StridedPointwiseConvolutionWhosePaddingKeepsTheSize) {
  ModelBuilder model;
  model.output(model.node("Conv", {model.input({1, 3, 3, 3}), model.weights({4, 3, 1, 1})},
                          {{"strides", Shape{2, 2}}, {"pads", Shape{1, 1, 1, 1}}}));
  expect_matches_reference(model, backends_, tolerance_for(3));
}

}  // namespace
}  // namespace infer::test
