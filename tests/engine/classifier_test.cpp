#include "infer/classifier.h"

#include <limits>
#include <thread>

#include "base/file.h"
#include "engine/scores.h"
#include "support/colour_model.h"
#include "support/errors.h"
#include "support/pictures.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

class ClassifierTest : public testing::Test {
 protected:
  Model load(const ModelBuilder& builder) {
    const auto log = [this](LogLevel level, std::string_view text) {
      if (level == LogLevel::notice) notices.emplace_back(text);
    };
    return Model::load(folder.write("model.onnx", builder.bytes()),
                       {.device = "cpu", .threads = 2, .log = log});
  }

  Model load_described(ModelBuilder builder) {
    builder.metadata("infer", colour_metadata);
    return load(builder);
  }

  ScratchFolder folder;
  std::vector<std::string> notices;
  const std::string green = png_file(flat(5, 4, {0, 255, 0}));
};

std::vector<float> scores(const std::vector<Prediction>& predictions) {
  std::vector<float> values;
  values.reserve(predictions.size());
  for (const Prediction& p : predictions) values.push_back(p.score);
  return values;
}

TEST_F(ClassifierTest, RanksLabelsAndBreaksTiesByIndex) {
  const Model model = load_described(colour_model());
  for (const auto& [top, count] : {std::pair{0, 3}, {2, 2}, {9, 3}}) {
    const auto predictions = Classifier(model, {.top = top}).classify(green);
    ASSERT_EQ(std::ssize(predictions), count);
    EXPECT_EQ(predictions[0].index, 1);
    EXPECT_EQ(predictions[0].label, "green");
    EXPECT_EQ(predictions[1].label, "red");
  }
  EXPECT_THAT(notices, IsEmpty());
}

TEST_F(ClassifierTest, ShrinksLargeJpegsUnlessToldOrFilteringToTheNearest) {
  const Model model = load_described(colour_model());
  const auto is_exact = [&](int side, const ClassifierOptions& options) {
    const std::string jpeg = jpeg_file(side, side, bytes_of(noise(side, side)));
    const std::string same_pixels = png_file(decoded(jpeg));
    Classifier classifier(model, options);
    return scores(classifier.classify(jpeg)) == scores(classifier.classify(same_pixels));
  };
  EXPECT_TRUE(is_exact(31, {}));  // The model takes 8x8.
  EXPECT_FALSE(is_exact(32, {}));
  EXPECT_TRUE(is_exact(32, {.exact_decode = true}));
  EXPECT_TRUE(is_exact(32, {.preprocessing = {.filter = Preprocessing::Filter::nearest}}));
}

TEST_F(ClassifierTest, AppliesSoftmaxOnlyWhereTheModelHasNot) {
  const std::vector softmax{0.576117F, 0.211942F, 0.211942F};
  const std::vector<std::pair<std::vector<std::string>, std::vector<float>>> cases{
      {{}, softmax},
      {{"Softmax"}, softmax},
      {{"Softmax", "Identity", "Flatten"}, softmax},
      {{"Sigmoid"}, {0.731059F, 0.5F, 0.5F}},
      {{"Sigmoid", "Relu", "Softmax"}, {0.386484F, 0.306758F, 0.306758F}}};
  for (const auto& [tail, expected] : cases) {
    Classifier classifier(load_described(colour_model(tail)));
    EXPECT_THAT(scores(classifier.classify(green)), Pointwise(FloatNear(1e-5F), expected))
        << testing::PrintToString(tail);
  }
}

TEST(Scores, ALoneLogitGetsASigmoidAndHugeOnesDoNotOverflow) {
  std::vector lone{-1.0F};
  to_probabilities(lone);
  EXPECT_NEAR(lone[0], 0.268941, 1e-6);
  std::vector huge{1e30F, 1e30F, -std::numeric_limits<float>::infinity()};
  to_probabilities(huge);
  EXPECT_THAT(huge, ElementsAre(0.5F, 0.5F, 0));
}

TEST_F(ClassifierTest, NaNIsAnErrorOfThatPictureAlone) {
  ModelBuilder builder;
  const std::string means = builder.node("GlobalAveragePool", {builder.input({1, 3, 8, 8})});
  builder.output(builder.node("Div", {means, means}));
  Classifier classifier(load_described(std::move(builder)));
  EXPECT_THAT([&] { classifier.classify(green); }, fails_with(ErrorCode::bad_output, "NaN"));
  EXPECT_FLOAT_EQ(classifier.classify(png_file(flat(1, 1, {1, 2, 3})))[0].score, 1.0F / 3);
}

TEST_F(ClassifierTest, OptionsBeatMetadataAndMetadataBeatsFiles) {
  folder.write("config.json", R"({"id2label": {"0": "a", "1": "b", "2": "c"}})");
  folder.write("preprocessor_config.json", R"({"do_flip_channel_order": true})");
  const std::string red = png_file(flat(5, 4, {255, 0, 0}));
  EXPECT_EQ(Classifier(load(colour_model())).classify(red)[0].label, "c");

  const Model model = load_described(colour_model());
  EXPECT_EQ(Classifier(model).classify(red)[0].label, "red");
  const ClassifierOptions options{.labels = folder.write("labels.txt", "x\ny\nz\n"),
                                  .preprocessing = {.channels = Preprocessing::Channels::bgr}};
  EXPECT_EQ(Classifier(model, options).classify(red)[0].label, "z");
  EXPECT_THAT(notices, IsEmpty());
}

TEST_F(ClassifierTest, StatesItsDefaultsOnceInOneLine) {
  const Model model = load(colour_model({}, {-1, 3, -1, -1}));
  std::vector<Classifier> copies(2, Classifier(model));
  EXPECT_EQ(copies[1].classify(green)[0].label, "1");
  EXPECT_EQ(copies[1].setup().input_shape, (Shape{1, 3, 224, 224}));
  EXPECT_THAT(notices, ElementsAre(AllOf(HasSubstr("using the default: cover 256x256"),
                                         HasSubstr("no labels found"), Not(HasSubstr("\n")))));

  notices.clear();
  const Classifier deliberate(model, {.labels = folder.write("labels.txt", "x\ny\nz\n"),
                                      .preprocessing = {.fit = Preprocessing::Fit::stretch,
                                                        .mean = std::array{0.0, 0.0, 0.0},
                                                        .deviation = std::array{1.0, 1.0, 1.0}}});
  EXPECT_THAT(notices, IsEmpty());
}

TEST_F(ClassifierTest, LabelsMustFitButForTensorFlowsBackground) {
  ModelBuilder builder;
  const std::string pixel = builder.node("Flatten", {builder.input({1, 3, 1, 1})});
  builder.output(builder.node("MatMul", {pixel, builder.weights({3, 1001})}));
  const Model model = load(builder);
  std::string names;
  for (int i = 0; i < 999; ++i) names += "name\n";
  EXPECT_THAT([&] { Classifier(model, {.labels = folder.write("few.txt", names)}); },
              fails_with(ErrorCode::bad_config, "few.txt: 999 labels do not fit the model's 1001"));
  const Classifier classifier(model, {.labels = folder.write("all.txt", names + "last")});
  EXPECT_EQ(classifier.setup().labels.at(0), "background");
  EXPECT_EQ(classifier.setup().labels.at(1000), "last");
}

TEST_F(ClassifierTest, FillsAFixedBatch) {
  EXPECT_THAT(scores(Classifier(load_described(colour_model({}, {4, 3, 8, 8}))).classify(green)),
              Pointwise(FloatNear(1e-5F), std::vector{0.576117F, 0.211942F, 0.211942F}));
}

TEST_F(ClassifierTest, RefusesModelsThatDoNotClassifyAndBadOptions) {
  ModelBuilder builder;
  builder.output(builder.node("Relu", {builder.input({1, 3, 8, 8})}));
  EXPECT_THAT([&] { Classifier{load(builder)}; },
              fails_with(ErrorCode::unsupported_model, "not one float32 score a class"));
  builder.input({1});
  EXPECT_THAT([&] { Classifier{load(builder)}; },
              fails_with(ErrorCode::unsupported_model, "has 2 inputs"));
  const Model model = load(colour_model());
  EXPECT_THAT([&] { Classifier(model, {.top = -1}); }, fails_with(ErrorCode::bad_argument, "top"));
  EXPECT_THAT([&] { Classifier(model, {.max_pixels = 0}); },
              fails_with(ErrorCode::bad_argument, "pixel limit"));
}

TEST_F(ClassifierTest, CopiesInThreadsAgreeWithTheOriginal) {
  Classifier original(load_described(colour_model()));
  std::vector<std::string> pictures;
  std::vector<std::vector<float>> expected(8);
  for (int i = 0; i < 8; ++i) {
    expected[i] = scores(original.classify(pictures.emplace_back(png_file(noise(3 + i, 9)))));
  }
  std::vector<std::jthread> threads;
  threads.reserve(pictures.size());
  for (std::size_t first = 0; first < pictures.size(); ++first) {
    threads.emplace_back([&, first] {
      Classifier copy = original;
      for (std::size_t i = first; i < first + 40; ++i) {
        EXPECT_EQ(scores(copy.classify(pictures[i % 8])), expected[i % 8]);
      }
    });
  }
}

}  // namespace
}  // namespace infer::test
