// An overflow in fp16, on a GPU whose ReLUs drop a NaN.
#include "cuda/simulation.h"
#include "support/dice.h"
#include "support/errors.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Shape small_map{1, 8, 6, 6};

class Overflow : public Simulation {
 protected:
  static std::string conv(ModelBuilder& model, const std::string& x, float gain, int64_t side = 3) {
    const float range = gain / static_cast<float>(side);
    return model.node("Conv", {x, model.weights({8, 8, side, side}, -range, range)},
                      {{"auto_pad", "SAME_UPPER"}});
  }

  static std::vector<Tensor> pixels(float top) {
    std::mt19937 random(1);
    return {random_tensor(small_map, random, 0, top)};
  }

  /// Expects the right scores, and returns where they came from.
  static Placement answer_to(Session& session, const ModelBuilder& model, float top) {
    const std::vector inputs = pixels(top);
    EXPECT_TRUE(
        are_close(session.run(inputs), reference_outputs(import_model(model), inputs), 1e-2))
        << top;
    return session.placement();
  }

  /// Its first layer overflows for pixels of 0 to 255, and not for the check's 0 to 1.
  static ModelBuilder hot_network() {
    ModelBuilder model;
    std::string x = model.input(small_map);
    for (const float gain : {1000.0F, 0.01F, 1.0F}) x = model.node("Relu", {conv(model, x, gain)});
    model.output(model.node("GlobalAveragePool", {x}));
    return model;
  }
};

TEST_F(Overflow, OnlyThePictureThatOverflowsGoesToTheCpu) {
  const ModelBuilder builder = hot_network();
  const Model model =
      load(folder.write("hot.onnx", builder.bytes()), {.precision = Precision::fp16});
  Session session(model);
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(answer_to(session, builder, 1), on_gpu());
    EXPECT_THAT(answer_to(session, builder, 255), on_cpu("not finite in fp16"));
    EXPECT_THAT(model.placement(), on_gpu());
  }
  EXPECT_THAT(notices, ElementsAre(HasSubstr("running some inputs on the CPU")));
}

TEST_F(Overflow, ADemandedGpuRefusesThatPictureAlone) {
  const ModelBuilder model = hot_network();
  Session session(load(folder.write("hot.onnx", model.bytes()),
                       {.device = "cuda", .precision = Precision::fp16}));
  EXPECT_THAT([&] { session.run(pixels(255)); },
              fails_with(ErrorCode::device_unavailable, "not finite in fp16"));
  EXPECT_THAT(answer_to(session, model, 1), on_gpu());
}

// One layer, anywhere, is hot. A later one may cool its result, or hide it.
TEST_F(Overflow, NoRandomNetworkGivesAFiniteWrongScore) {
  int overflows = 0;
  for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    clear_cache({.cache_dir = folder.path() / "cache"});
    gpu.configure(seed % 2 == 0 ? "cublas_cost=1" : "");
    Dice dice(seed);
    ModelBuilder model;
    std::string x = model.input(small_map);
    const int64_t hot = dice.between(0, 3);
    for (int64_t layer = 0; layer < 5; ++layer) {
      const float gain = layer == hot ? 1000 : layer == hot + 1 ? 0.001F : 1;
      const auto kind =
          dice.pick<std::string>({"plain", "residual", "residual", "product", "pool", "concat"});
      std::string y = conv(model, x, gain, dice.pick({1, 3}));
      if (kind == "residual") y = model.node("Add", {conv(model, model.node("Relu", {y}), 1), x});
      if (kind == "product") y = model.node("Mul", {y, model.scalar(3)});
      x = dice.one_in(4) ? y : model.node("Relu", {y});
      if (kind == "concat") {
        const std::string both =
            model.node("Concat", {x, conv(model, model.node("Relu", {"x0"}), 1)}, {{"axis", 1}});
        x = model.node("Relu",
                       {model.node("Conv", {both, model.weights({8, 16, 3, 3}, -0.2F, 0.2F)},
                                   {{"auto_pad", "SAME_UPPER"}})});
      }
      if (kind == "pool")
        x = model.node("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}, {"auto_pad", "SAME_UPPER"}});
    }
    model.output(model.node("GlobalAveragePool", {model.node("Relu", {conv(model, x, 0.01F)})}));
    Session session(
        load(folder.write("random.onnx", model.bytes()), {.precision = Precision::fp16}));
    const bool is_cool = answer_to(session, model, 1).device != "cpu";
    overflows += answer_to(session, model, 255).device == "cpu" && is_cool ? 1 : 0;
  }
  EXPECT_GE(overflows, 25);
}

TEST_F(Overflow, AnInputOrAConstantPastTheRangeIsFoundToo) {
  ModelBuilder cool;
  cool.output(cool.node("Relu", {conv(cool, cool.input(small_map), 0.001F)}));
  Session session(load(folder.write("cool.onnx", cool.bytes()), {.precision = Precision::fp16}));
  EXPECT_THAT(answer_to(session, cool, 1e5F), on_cpu("not finite in fp16"));

  ModelBuilder heavy;
  heavy.output(heavy.node("Relu", {conv(heavy, heavy.input(small_map), 1e6F)}));
  Session other(load(folder.write("heavy.onnx", heavy.bytes()), {.precision = Precision::fp16}));
  EXPECT_THAT(answer_to(other, heavy, 1e-3F), on_cpu("a constant of .* is not finite in fp16"));
}

TEST_F(Overflow, ANaNInAnInputIsNotHiddenInFloatsEither) {
  const ModelBuilder model = hot_network();
  Session session(load(folder.write("hot.onnx", model.bytes()), {}));
  EXPECT_THAT(answer_to(session, model, 255), on_gpu());
  std::vector inputs = pixels(1);
  inputs[0].mutable_values<float>()[7] = NAN;
  EXPECT_TRUE(std::isnan(session.run(inputs)[0].values<float>()[0]));
  EXPECT_THAT(session.placement(), on_cpu("a value is not finite"));
}

TEST_F(Overflow, NorIsANaNThatTheNetworkMakes) {
  for (const Precision precision : {Precision::fp32, Precision::tf32}) {
    for (const std::string maker :
         {"Sqrt", "Exp"}) {  // Of a negative number; infinity less itself.
      ModelBuilder model;
      const std::string x = model.node(maker, {model.input(small_map)});
      model.output(model.node("Relu", {conv(model, x, 1)}));
      Session session(load(folder.write("nan.onnx", model.bytes()), {.precision = precision}));
      EXPECT_THAT(answer_to(session, model, 1), on_gpu());
      const auto outputs = session.run({{make_tensor(
          std::vector<float>(element_count(small_map), maker == "Sqrt" ? -1 : 100), small_map)}});
      EXPECT_TRUE(std::isnan(outputs[0].values<float>()[0])) << maker;
      EXPECT_THAT(session.placement(), on_cpu("a value is not finite"));
    }
  }
}

TEST_F(Overflow, PaddingWithAnInfinityIsNone) {
  ModelBuilder model;
  const std::string x =
      model.node("Pad", {model.node("Relu", {conv(model, model.input(small_map), 1)}),
                         model.integers({0, 0, 0, 0, 0, 0, 1, 1}), model.scalar(-INFINITY)});
  model.output(model.node("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}}));
  Session session(load(folder.write("same.onnx", model.bytes()), {.precision = Precision::fp16}));
  EXPECT_THAT(answer_to(session, model, 255), on_gpu());
  EXPECT_THAT(answer_to(session, model, 65000), on_cpu("not finite in fp16"));
}

TEST_F(Overflow, WhatCannotHideOneIsNotReadAgain) {
  const auto watched = [&](const std::string& activation) {
    ModelBuilder model;
    const auto activated = [&](const std::string& x) {
      return activation == "Relu" ? model.node("Relu", {x})
                                  : model.node("Clip", {x, model.scalar(0), model.scalar(6)});
    };
    std::string x = activated(conv(model, model.input(small_map), 1));
    for (int block = 0; block < 3; ++block) {
      x = model.node("Add", {conv(model, activated(conv(model, x, 1)), 1), x});
      if (activation == "Relu") x = activated(x);
    }
    model.output(model.node("GlobalMaxPool", {x}));
    const Model loaded = load(folder.write("blocks.onnx", model.bytes()),
                              {.device = "cuda", .precision = Precision::fp16});
    return std::ranges::count(plan(loaded, {&small_map, 1}).steps, "watch.cuda",
                              &Plan::Step::kernel);
  };
  EXPECT_EQ(watched("Clip"), 0) << "ReLU6 bounds every sum";
  EXPECT_EQ(watched("Relu"), 3 + 1) << "an infinity stays in the residuals, to the last of them";
}

}  // namespace
}  // namespace infer::test
