#include "infer/classifier.h"

#include <cmath>
#include <limits>
#include <thread>

#include "base/file.h"
#include "onnx.pb.h"
#include "pictures/vision/heads/classes.h"
#include "support/animations.h"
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
      (level == LogLevel::notice ? notices : details).emplace_back(text);
    };
    return Model::load(folder.write("model.onnx", builder.bytes()),
                       {.device = "cpu", .threads = 2, .limits = limits, .log = log});
  }

  Model load_described(ModelBuilder builder) {
    builder.metadata("infer", colour_metadata);
    return load(builder);
  }

  ScratchFolder folder;
  ModelLimits limits;
  std::vector<std::string> notices;
  std::vector<std::string> details;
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

TEST(MakeScores, HugeLogitsDoNotOverflow) {
  std::vector lone{-1.0F};
  make_scores(lone, Scores::sigmoid);
  EXPECT_NEAR(lone[0], 0.268941, 1e-6);
  std::vector huge{1e30F, 1e30F, -std::numeric_limits<float>::infinity()};
  make_scores(huge, Scores::softmax);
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

/// One for each frame of an animation: red, green, blue, red...
std::vector<Tensor> primaries(const Classifier& classifier, int count) {
  std::vector<Layer> layers;
  for (int i = 0; i < count; ++i) {
    Colour colour{};
    colour[i % 3] = static_cast<std::uint8_t>(255 - i);
    layers.push_back(flat_layer(3, 2, colour));
  }
  const std::string file = apng_file(layers);
  PictureReader reader(as_bytes(file), classifier.setup().limits);
  std::vector<Tensor> inputs;
  inputs.reserve(count);
  for (int i = 0; i < count; ++i) inputs.push_back(classifier.prepare(reader, i));
  return inputs;
}

void expect_right_batches(const Model& model) {
  Classifier classifier(model);
  for (const int count : {5, 1, 9, 2}) {
    const std::vector<Ranking> rankings = classifier.classify_batch(primaries(classifier, count));
    ASSERT_EQ(std::ssize(rankings), count);
    for (int i = 0; i < count; ++i) {
      const double weight = std::exp((255 - i) / 255.0);
      EXPECT_EQ(rankings[i].predictions.at(0).index, i % 3);
      EXPECT_NEAR(rankings[i].predictions.at(0).score, weight / (weight + 2), 1e-6);
    }
  }
}

TEST_F(ClassifierTest, TakesManyInputsWhetherTheBatchIsFreeOrFixed) {
  for (const int batch : {-1, 1, 4}) {
    expect_right_batches(load_described(colour_model({}, {batch, 3, 8, 8})));
  }
  EXPECT_THAT(details, Not(Contains(HasSubstr("at a time"))));
}

TEST_F(ClassifierTest, TakesManyInputsThoughABatchOfOneIsBakedIn) {
  for (const Shape& baked : {Shape{1, 3}, Shape{1, -1}, Shape{-1}}) {
    ModelBuilder builder;
    const std::string means = builder.node("GlobalAveragePool", {builder.input({-1, 3, 8, 8})});
    const std::string logits = builder.node("Reshape", {means, builder.integers(baked)});
    builder.output(builder.node("Softmax", {logits}));
    expect_right_batches(load_described(std::move(builder)));
  }
}

TEST_F(ClassifierTest, SplitsABatchThatIsPastTheModelsLimits) {
  limits.tensor_bytes = sizeof(float) * 3 * 3 * 8 * 8;
  expect_right_batches(load_described(colour_model()));
  EXPECT_THAT(details, Contains(HasSubstr("at most 2 at a time")));
}

TEST_F(ClassifierTest, AQuantisedSoftmaxGetsNoSecondOne) {
  ModelBuilder builder;
  const std::string means = builder.node("GlobalAveragePool", {builder.input({1, 3, 8, 8})});
  const std::string scale = builder.scalar(1.0F / 256);
  std::string value = builder.node("Softmax", {builder.node("Flatten", {means})});
  value = builder.node("QuantizeLinear", {value, scale});
  builder.output(builder.node("DequantizeLinear", {value, scale}));
  EXPECT_EQ(Classifier(load_described(std::move(builder))).classify(green)[0].score, 147.0F / 256);
}

TEST_F(ClassifierTest, BytesAtEitherEndStandForRealNumbers) {
  for (const DataType type : {DataType::int8, DataType::uint8}) {
    ModelBuilder builder;
    const std::string zero = builder.constant(make_tensor<std::int8_t>({-20}, {}));
    std::string value = builder.input({-1, 3, 8, 8}, DataType::int8);
    value = builder.node("DequantizeLinear", {value, builder.scalar(0.01F), zero});
    value = builder.node("Softmax",
                         {builder.node("Flatten", {builder.node("GlobalAveragePool", {value})})});
    const Tensor lowest =
        type == DataType::int8 ? make_tensor<std::int8_t>({-128}, {}) : Tensor(type, {});
    builder.output(builder.node("QuantizeLinear",
                                {value, builder.scalar(1.0F / 256), builder.constant(lowest)}),
                   type);
    const Model model = load_described(std::move(builder));

    Classifier classifier(model);
    EXPECT_THAT(scores(classifier.classify(green)),
                ElementsAre(147.0F / 256, 54.0F / 256, 54.0F / 256));
    const Tensor input = classifier.prepare(green);
    EXPECT_EQ(input.values<std::int8_t>()[0], -20);
    EXPECT_EQ(input.values<std::int8_t>()[64], 80);
    EXPECT_EQ(classifier.classify_batch(primaries(classifier, 3))[2].predictions.at(0).label,
              "blue");
    classifier.save_as_picture(input, folder.path() / "seen.png");
    EXPECT_EQ(scores(classifier.classify_file(folder.path() / "seen.png")),
              scores(classifier.classify(green)));
    EXPECT_EQ(
        Classifier(model, {.preprocessing = {.scale = 1}}).prepare(green).values<std::int8_t>()[64],
        127);
  }
}

TEST_F(ClassifierTest, ACompactPictureGivesTheVeryScoresOfAPreparedOne) {
  const Model model = load_described(colour_model({}, {-1, 3, 8, 8}));
  const std::string picture = png_file(noise(23, 11));
  for (const std::string preset : {"torchvision", "caffe", "yolo", "nsfwjs"}) {
    Classifier classifier(model, {.preset = preset});
    const std::array inputs{classifier.prepare(picture),
                            classifier.prepare_compact(picture).tensor};
    EXPECT_EQ(inputs[1].type(), preset == "nsfwjs" ? DataType::float32 : DataType::uint8);
    const std::vector<Ranking> rankings = classifier.classify_batch(inputs);
    EXPECT_EQ(scores(rankings[0].predictions), scores(rankings[1].predictions)) << preset;
  }
}

TEST_F(ClassifierTest, RefusesBytesWithoutAScale) {
  ModelBuilder takes;
  takes.output(takes.node("Cast", {takes.input({1, 3, 1, 1}, DataType::int8)}, {{"to", 1}}));
  EXPECT_THAT([&] { Classifier{load(takes)}; },
              fails_with(ErrorCode::unsupported_model, "no DequantizeLinear"));
  ModelBuilder gives;
  gives.output(gives.node("Cast", {gives.input({1, 3, 1, 1})}, {{"to", 2}}), DataType::uint8);
  EXPECT_THAT([&] { Classifier{load(gives)}; },
              fails_with(ErrorCode::unsupported_model, "is uint8[1, 3, 1, 1]"));
}

TEST_F(ClassifierTest, ASoftmaxThatIsCastToHalfGetsNoSecondOne) {
  ModelBuilder builder;
  const std::string means = builder.node("GlobalAveragePool", {builder.input({1, 3, 8, 8})});
  const std::string value = builder.node("Softmax", {builder.node("Flatten", {means})});
  builder.output(builder.node("Cast", {value}, {{"to", int64_t{onnx::TensorProto::FLOAT16}}}));
  auto* output = builder.proto().mutable_graph()->mutable_output(0);
  output->mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT16);
  EXPECT_EQ(Classifier(load_described(std::move(builder))).classify(green)[0].score,
            1180.0F / 2048);
}

TEST_F(ClassifierTest, NaNCostsNoOtherInputOfTheBatch) {
  Classifier classifier(load_described(colour_model()));
  std::vector<Tensor> inputs = primaries(classifier, 3);
  inputs[1].mutable_values<float>()[70] = std::numeric_limits<float>::quiet_NaN();
  const std::vector<Ranking> rankings = classifier.classify_batch(inputs);
  EXPECT_EQ(rankings[1].error.value().code(), ErrorCode::bad_output);
  EXPECT_THAT(rankings[1].predictions, IsEmpty());
  EXPECT_EQ(rankings[2].predictions.at(0).label, "blue");

  EXPECT_THAT(classifier.classify_batch({}), IsEmpty());
  inputs[1] = Tensor(DataType::float32, {2, 3, 8, 8});
  EXPECT_THAT([&] { classifier.classify_batch(inputs); },
              fails_with(ErrorCode::bad_input, "must be float32[1, 3, 8, 8]"));
}

TEST_F(ClassifierTest, AOneChannelUint8ModelSeesLuma) {
  ModelBuilder builder;
  const std::string pixels = builder.input({-1, 1, 2, 1}, DataType::uint8);
  const std::string levels = builder.node("Cast", {pixels}, {{"to", int64_t{1}}});
  builder.output(builder.node("Flatten", {levels}));
  Classifier classifier(load(builder));
  const std::string file = png_file(1, 2, {0, 0, 10, 0, 5, 0});
  EXPECT_NEAR(classifier.classify(file)[0].score, 1 / (1 + std::exp(1 - 3)), 1e-6);

  PictureReader reader(as_bytes(file));
  classifier.save_as_picture(classifier.prepare(reader), folder.path() / "seen.png");
  EXPECT_THAT(bytes_of(PictureReader::open(folder.path() / "seen.png").frame(0)),
              ElementsAre(1, 1, 1, 3, 3, 3));
}

TEST_F(ClassifierTest, APresetReplacesTheModelsDescription) {
  folder.write("preprocessor_config.json", "not even JSON");
  const Classifier classifier(load(colour_model()),
                              {.preset = "yolo", .preprocessing = {.scale = 2}});
  EXPECT_EQ(classifier.setup().summary, "contain in 8x8 (opencv), fill 114,114,114, RGB 0..510");
  EXPECT_EQ(classifier.setup().preprocessing_source, "the preset yolo");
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
  EXPECT_THAT([&] { Classifier(model, {.limits = {.pixels = 0}}); },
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
