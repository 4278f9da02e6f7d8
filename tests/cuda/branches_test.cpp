// Branches that run side by side, on a GPU that takes them in hostile orders.
#include "cuda/simulation.h"
#include "engine/cuda/order.h"
#include "support/dice.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::Field;

const Shape branch_input{1, 16, 7, 9};

class Branches : public Simulation {
 protected:
  static std::string conv(ModelBuilder& model, const std::string& x, int64_t inputs,
                          int64_t outputs, int64_t side) {
    const float range = 0.5F / static_cast<float>(side);
    const std::string filter = model.weights({outputs, inputs, side, side}, -range, range);
    return model.node("Relu", {model.node("Conv", {x, filter, model.weights({outputs})},
                                          {{"auto_pad", "SAME_UPPER"}})});
  }

  /// As Inception's, from 16 channels to 16. Each branch is a list of windows, where 0 is a pool.
  static std::string block(ModelBuilder& model, const std::string& x,
                           const std::vector<Shape>& branches) {
    std::vector<std::string> ends;
    for (const Shape& windows : branches) {
      std::string y = x;
      int64_t channels = 16;
      for (const int64_t side : windows) {
        y = side > 0 ? conv(model, y, std::exchange(channels, 8), 8, side)
                     : model.node("MaxPool", {y},
                                  {{"kernel_shape", Shape{3, 3}}, {"auto_pad", "SAME_UPPER"}});
      }
      ends.push_back(y);
    }
    return conv(model, model.node("Concat", ends, {{"axis", 1}}), 8 * std::ssize(ends), 16, 1);
  }

  /// Each run has another input, so a step that runs too early cannot find the right values.
  void expect_right_in_any_order(const ModelBuilder& builder, const Model& model,
                                 double tolerance) {
    const Network network = import_model(builder);
    Session session(model);
    std::mt19937 random;
    for (int run = 0; run < 4; ++run) {
      const std::vector inputs{random_tensor(branch_input, random)};
      EXPECT_TRUE(are_close(session.run(inputs), reference_outputs(network, inputs), tolerance));
    }
    EXPECT_GT(gpu.tally("overtakings"), 0U);
  }
};

TEST_F(Branches, SiblingsMergeAndWriteIntoTheirConcatenation) {
  ModelBuilder builder;
  const std::string x = conv(builder, builder.input(branch_input), 16, 16, 3);
  builder.output(
      builder.node("GlobalMaxPool", {block(builder, x, {{1}, {1, 3}, {1, 3, 3}, {0, 1}})}));
  gpu.configure("cublas_cost=99");
  const Model model = load(folder.write("block.onnx", builder.bytes()),
                           {.device = "cuda", .precision = Precision::fp16});
  expect_right_in_any_order(builder, model, 1e-2);

  // Around the block: the intake, a transpose, two convolutions, the pool and the outlet.
  Plan planned = plan(model, {&branch_input, 1});
  std::erase_if(planned.steps, [](const Plan::Step& step) { return step.kernel == "watch.cuda"; });
  EXPECT_EQ(planned.steps.size(), 6U + 7U);
  EXPECT_EQ(planned.longest_chain, 6U + 3U) << "no watch may lengthen it";
  EXPECT_THAT(planned.steps, Contains(Field(&Plan::Step::name, testing::HasSubstr(", "))).Times(1));
}

TEST_F(Branches, RandomBlocksAreRightInAnyOrder) {
  for (unsigned seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    ModelBuilder builder;
    std::string x = builder.input(branch_input);
    for (int count = 0; count < 3; ++count) {
      std::vector<Shape> branches(dice.between(2, 4));
      for (Shape& windows : branches) {
        for (int64_t more = dice.between(0, 3); more > 0; --more)
          windows.push_back(dice.pick({0, 1, 1, 3}));
        windows.push_back(dice.pick({1, 3}));
      }
      const std::string y = block(builder, x, branches);
      x = dice.one_in(2) ? y : builder.node("Add", {x, y});
    }
    builder.output(x);
    // On an RTX 3060, fp32 layers have copies in the workspace. In fp16 they have watches.
    const bool in_halves = seed % 2 == 0;
    gpu.configure(in_halves ? "" : "architecture=86");
    const Options options{.device = "cuda",
                          .precision = in_halves ? Precision::fp16 : Precision::fp32,
                          .workspace_limit = seed % 4 == 1 ? 40'000U : 1U << 20U};
    expect_right_in_any_order(builder, load(folder.write("random.onnx", builder.bytes()), options),
                              in_halves ? 1e-2 : 1e-5);
  }
}

TEST(Order, KeepsEveryConflictInALongSequence) {
  constexpr std::size_t steps = 1200;
  const auto conflict = [](std::size_t earlier, std::size_t later) {
    return (earlier * 31 + later * 17) % 97 == 0;
  };
  const cuda::Order order(steps, conflict);
  std::vector<std::bitset<steps>> ancestors(steps);
  for (std::size_t later = 0; later < steps; ++later) {
    for (const std::size_t earlier : order.predecessors(later)) {
      ancestors[later] |= ancestors[earlier];
      ancestors[later].set(earlier);
    }
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      ASSERT_EQ(order.follows(later, earlier), ancestors[later][earlier]);
      ASSERT_TRUE(!conflict(earlier, later) || ancestors[later][earlier]);
    }
  }
  EXPECT_LT(order.longest_chain(std::vector<std::size_t>(steps, 1)), steps / 4);
}

}  // namespace
}  // namespace infer::test
