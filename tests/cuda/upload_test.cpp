// How pictures reach the GPU.
#include <thread>

#include "cuda/simulation.h"
#include "infer/moderator.h"
#include "support/animations.h"
#include "support/pictures.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Upload : public Simulation {
 protected:
  std::filesystem::path classifier_file(bool channels_last, int64_t channels) {
    ModelBuilder model;
    std::string x =
        model.input(channels_last ? Shape{-1, 9, 11, channels} : Shape{-1, channels, 9, 11});
    if (channels_last) x = model.node("Transpose", {x}, {{"perm", Shape{0, 3, 1, 2}}});
    x = model.node("Conv", {x, model.weights({4, channels, 9, 11}, -0.1F, 0.1F)});
    model.output(model.node("Flatten", {x}));
    return folder.write("classifier.onnx", model.bytes());
  }

  int intakes_of_bytes() {
    return gpu.calls("intake_bytes_fp32") + gpu.calls("intake_byte_planes_fp32");
  }

  static void expect_same(const std::vector<Prediction>& actual,
                          const std::vector<Prediction>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].index, expected[i].index);
      EXPECT_NEAR(actual[i].score, expected[i].score, 1e-5);
    }
  }

  const std::array<std::string, 4> files{png_file(noise(20, 30)), png_file(noise(31, 17)),
                                         png_file(noise(9, 9)), png_file(noise(40, 41))};
};

TEST_F(Upload, TheViewsOfOnePictureShareRuns) {
  std::vector<Layer> layers;
  layers.reserve(9);
  for (std::uint8_t i = 0; i < 9; ++i)
    layers.push_back(flat_layer(16, 16, {static_cast<std::uint8_t>(25 * i), 90, i}));
  const std::string animation = apng_file(layers);
  const auto file = classifier_file(false, 3);
  const auto moderator_on = [&](const char* device) {
    return Moderator(load(file, {.device = device, .precision = Precision::fp32}),
                     {.unsafe = {"#0"}, .review = 1, .block = 1},
                     {.preset = "torchvision",
                      .limits = {.decoders = Decoders::in_process},
                      .scores = Scores::softmax});
  };
  const Moderation expected = moderator_on("cpu").moderate(animation);
  Moderator moderator = moderator_on("cuda");
  const Moderation actual = moderator.moderate(animation);
  EXPECT_EQ(actual.views, 9);
  EXPECT_EQ(actual.frames.worst, expected.frames.worst);
  expect_same(actual.predictions, expected.predictions);

  PictureReader picture(animation);
  const int before = intakes_of_bytes();
  EXPECT_EQ(moderator.observe(picture).views.size(), 9);
  EXPECT_EQ(intakes_of_bytes() - before, 2);
}

TEST_F(Upload, PicturesCrossAsBytesAndOneKernelMakesTheInput) {
  for (const auto& [channels_last, channels, preset] :
       {std::tuple{false, 3, "torchvision"}, {true, 3, "caffe"}, {false, 1, "keras"}}) {
    SCOPED_TRACE(preset);
    const auto file = classifier_file(channels_last, channels);
    Classifier expected(load(file, {.device = "cpu", .precision = Precision::fp32}),
                        {.preset = preset});
    Classifier actual(load(file, {.device = "cuda", .precision = Precision::fp32}),
                      {.preset = preset});
    std::vector<Tensor> batch;
    batch.reserve(files.size());
    for (const std::string& picture : files)
      batch.push_back(actual.prepare_compact(picture).tensor);
    actual.classify_batch(batch);

    gpu.configure("");
    const std::vector<Ranking> rankings = actual.classify_batch(batch);
    EXPECT_EQ(intakes_of_bytes(), 1);
    EXPECT_EQ(gpu.calls("cuGraphLaunch"), 1);
    EXPECT_EQ(gpu.calls("cuLaunchKernel") + gpu.calls("cuMemcpyHtoDAsync"), 0);
    EXPECT_THAT(actual.placement(), on_gpu());
    for (std::size_t i = 0; i < files.size(); ++i)
      expect_same(rankings[i].predictions, expected.classify(files[i]));

    gpu.configure("");
    expect_same(actual.classify(files[0]), expected.classify(files[0]));
    EXPECT_EQ(intakes_of_bytes(), 1);

    batch[1] = actual.prepare(files[1]);
    expect_same(actual.classify_batch(batch)[2].predictions, expected.classify(files[2]));
  }
}

TEST_F(Upload, TheCpuTakesTheSameBytesWhenTheGpuFails) {
  const auto file = classifier_file(false, 3);
  Classifier classifier(load(file, {}), {.preset = "torchvision"});
  gpu.configure("cuGraphLaunch=999");
  expect_same(
      classifier.classify(files[0]),
      Classifier(load(file, {.device = "cpu"}), {.preset = "torchvision"}).classify(files[0]));
  EXPECT_THAT(classifier.placement(), on_cpu("unknown error"));
}

TEST_F(Upload, AModelsOwnNormalisationIsPartOfThatKernel) {
  ModelBuilder model;
  std::string x = model.node("Cast", {model.input({2, 3, 9, 9}, DataType::uint8)}, {{"to", 1}});
  x = model.node("Sub", {model.node("Div", {x, model.scalar(255)}), model.weights({3, 1, 1})});
  model.output(model.node("GlobalMaxPool", {x}));
  const Plan steps =
      plan(load(folder.write("own.onnx", model.bytes()), {.device = "cuda"}), {{{2, 3, 9, 9}}});
  ASSERT_EQ(steps.steps.size(), 3U);
  EXPECT_EQ(steps.steps[0].operation, "Input + Cast + Div + Sub + Transpose");
}

// Three runs queue up behind a busy GPU, and the third waits for a port. Copies that run as late as
// they may show a kernel that does not wait for its input, and those that run as early show one
// that is overwritten.
TEST_F(Upload, OverlapsTheRunBeforeAndSpoilsNone) {
  const Model model = load({.device = "cuda"});
  for (const std::string copies : {"", "eager=1"}) {
    std::vector<Session> sessions;
    for (int i = 0; i < 3; ++i) answer(sessions.emplace_back(model), uploaded_shape);
    gpu.configure(copies + " stalled=1");
    std::vector<std::jthread> threads;
    for (int i = 0; i < 3; ++i) {
      threads.emplace_back([&, i] { answer(sessions[i], uploaded_shape, i + 1); });
      while (gpu.calls("cuGraphLaunch") <= std::min(i, 1)) std::this_thread::yield();
    }
    if (!copies.empty()) {
      EXPECT_EQ(gpu.tally("overlapping uploads"), 1U);
    }
    gpu.configure(copies);
  }
}

TEST_F(Upload, TheCpuChecksFourPicturesOfABatchAndOnlyOnce) {
  const Shape batch{9, 16, 12, 12};
  EXPECT_THAT(answer(load(), batch), on_gpu());
  EXPECT_THAT(debug, Contains(HasSubstr("planned for float32[4, 16, 12, 12]")));
  EXPECT_THAT(debug, Contains(HasSubstr("of the CPU on a test input")));

  debug.clear();
  EXPECT_THAT(answer(load(), batch), on_gpu());
  EXPECT_THAT(debug, Contains(HasSubstr("repeats an answer that the CPU has confirmed")));

  gpu.configure("error=0.05");
  EXPECT_THAT(answer(load(), batch), on_cpu("wrong result"));
}

}  // namespace
}  // namespace infer::test
