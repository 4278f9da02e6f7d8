// The steps of a transformer: an attention, and a fully connected layer with its residual.
#include <gmock/gmock.h>

#include "cpu/case.h"
#include "support/narrow_sets.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Not;

constexpr int64_t most_keys = 131;

/// The scores of queries and keys of seeded sizes, and the values that they will weigh.
struct Attention {
  explicit Attention(Case& c) {
    const int64_t heads = c.dice.between(1, 3);
    const int64_t depth = c.dice.pick({1, 8, 17, 32});
    const auto keys = c.dice.pick<int64_t>({1, 15, 32, 33, 64, most_keys});
    const std::string queries = c.model.input({2, heads, c.dice.pick({4, 9, 32, 41}), depth});
    scores = c.model.node("MatMul", {queries, c.model.input({2, heads, depth, keys})});
    // Heads may share their values, and a transpose comes between the products.
    const Shape stored{2, keys, c.dice.pick<int64_t>({1, heads}), c.dice.pick({2, 16, 35})};
    values = c.model.input(stored);
  }

  void finish(Case& c, const std::string& weights) const {
    const std::string turned = c.model.node("Transpose", {values}, {{"perm", Shape{0, 2, 1, 3}}});
    c.model.output(c.model.node("MatMul", {weights, turned}));
  }

  std::string scores;
  std::string values;
};

void add_attention(Case& c) {
  const Attention attention(c);
  std::string scores = attention.scores;
  if (c.dice.one_in(2)) {
    scores = c.model.node(c.dice.pick<std::string>({"Mul", "Div"}), {scores, c.model.scalar(1.5F)});
  }
  attention.finish(c, c.model.node("Softmax", {scores}));
}

TEST(Attention, MatchesItsThreeOperators) {
  for_each_case(60, [](Case& c) {
    add_attention(c);
    EXPECT_THAT(c.check(tolerance_for(most_keys)), Each(Contains("attention")));
  });
}

// Without their maximum taken off, these scores would overflow.
TEST(Attention, TakesScoresThatLieFarApart) {
  for_each_case(10, [](Case& c) {
    constexpr float factor = 200;
    const Attention attention(c);
    const std::string scores = c.model.node("Mul", {attention.scores, c.model.scalar(factor)});
    attention.finish(c, c.model.node("Softmax", {scores}));
    EXPECT_THAT(c.check(factor * tolerance_for(32)), Each(Contains("attention")));
  });
}

TEST(Attention, LeavesOtherSoftmaxesAlone) {
  for_each_case(20, [](Case& c) {
    const Attention attention(c);
    const std::string turned = c.model.node("Mul", {attention.scores, c.model.scalar(-1)});
    const int kind = c.dice.pick({0, 1, 2});
    attention.finish(c, kind == 0   ? c.model.node("Softmax", {turned})
                        : kind == 1 ? c.model.node("LogSoftmax", {attention.scores})
                                    : c.model.node("Softmax", {attention.scores}, {{"axis", 2}}));
    EXPECT_THAT(c.check(tolerance_for(most_keys)), Each(Not(Contains("attention"))));
  });
}

TEST(Attention, StaysNearFloatsInInt16) {
  for_each_case(30, [&](Case& c) {
    add_attention(c);
    const Network network = import_model(c.model);
    const std::vector<Tensor> inputs = random_inputs(network);
    const std::vector<Tensor> expected = reference_outputs(network, inputs);
    for (const cpu::KernelSet& set : sets_with_int16()) {
      const auto [outputs, plan] = checked_run(network, inputs, set, 3, Precision::fast);
      EXPECT_TRUE(are_close(outputs, expected, 5e-4)) << set.name;
      EXPECT_EQ(plan.steps.back().type, "int16");
    }
  });
}

TEST(Attention, ReadsItsOperandsWhereTheyLayBeforeTheyWereSplitScaledAndTransposed) {
  for_each_case(30, [](Case& c) {
    const int64_t heads = c.dice.between(1, 3);
    const int64_t depth = c.dice.pick({2, 8, 17});
    const std::string all =
        c.model.input({c.dice.between(1, 3), c.dice.pick({4, 9, 41}), 3 * heads * depth});
    std::array<std::string, 3> parts;
    for (int64_t i = 0; i < 3; ++i) {
      const int64_t width = heads * depth;
      std::string part =
          c.model.node("Slice", {all, c.model.integers({i * width}),
                                 c.model.integers({(i + 1) * width}), c.model.integers({2})});
      part = c.model.node("Reshape", {part, c.model.integers({0, 0, heads, depth})});
      part = c.model.node("Transpose", {part},
                          {{"perm", i == 1 ? Shape{0, 2, 3, 1} : Shape{0, 2, 1, 3}}});
      parts.at(i) =
          i < 2 && c.dice.one_in(2) ? c.model.node("Mul", {part, c.model.scalar(0.6F)}) : part;
    }
    const std::string weights =
        c.model.node("Softmax", {c.model.node("MatMul", {parts[0], parts[1]})});
    c.model.output(c.model.node("MatMul", {weights, parts[2]}));
    EXPECT_THAT(c.check(tolerance_for(most_keys)), Each(ElementsAre("attention")));
  });
}

// Whichever of these strides can say, the answer must be that of the copies.
TEST(BatchedProduct, TakesAnyTransposesAndReshapes) {
  for_each_case(150, [](Case& c) {
    const auto operand = [&](const Shape& shape) {
      Shape order{0, 1, 2, 3};
      for (std::size_t i = 1; i < order.size(); ++i)
        std::swap(order[i], order[c.dice.between(0, static_cast<int64_t>(i))]);
      const std::string x = c.model.input(
          c.dice.pick<Shape>({{2, 3, 4, 6}, {4, 3, 2, 6}, {6, 1, 6, 4}, {2, 2, 4, 9}}));
      return c.model.node(
          "Reshape", {c.model.node("Transpose", {x}, {{"perm", order}}), c.model.integers(shape)});
    };
    c.model.output(c.model.node("MatMul", {operand({2, 3, 4, 6}), operand({2, 3, 6, 4})}));
    c.check(tolerance_for(6));
  });
}

TEST(FullyConnected, AddsItsResidualFromEitherSide) {
  for_each_case(20, [](Case& c) {
    const int64_t width = c.dice.pick({5, 32, 40});
    const std::string x = c.model.input({2, c.dice.between(1, 20), width});
    const std::string y = c.model.node("MatMul", {x, c.model.weights({width, width})});
    c.model.output(c.model.node("Add", c.dice.one_in(2) ? std::vector{x, y} : std::vector{y, x}));
    EXPECT_THAT(c.check(tolerance_for(width)), Each(ElementsAre("dense")));
  });
}

}  // namespace
}  // namespace infer::test
