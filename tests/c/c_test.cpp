#include "infer/c.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <thread>

#include "infer/hashes.h"
#include "support/colour_model.h"
#include "support/pictures.h"
#include "support/precision_model.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CInterface : public testing::Test {
 protected:
  void SetUp() override {
    ModelBuilder builder = colour_model({"Neg", "Neg"}, {-1, 3, 1, 1});
    builder.metadata("infer", colour_metadata);
    const std::string bytes = builder.bytes();
    infer_pool* pool = nullptr;
    ASSERT_EQ(infer_pool_create(2, &pool), INFER_OK);
    const std::array<const char*, 2> extra{"Neg_2", nullptr};
    infer_options options{};
    options.size = sizeof options;
    options.device = "cpu";
    options.pool = pool;
    options.extra_outputs = extra.data();
    ASSERT_EQ(infer_model_from_bytes(bytes.data(), bytes.size(), &options, &model), INFER_OK);
    infer_pool_free(pool);
    ASSERT_EQ(infer_session_create(model, &session), INFER_OK);
    ASSERT_EQ(infer_classifier_create(model, nullptr, &classifier), INFER_OK);
  }

  void TearDown() override {
    infer_model_free(model);
    infer_session_free(session);
    infer_classifier_free(classifier);
  }

  infer_model* model = nullptr;
  infer_session* session = nullptr;
  infer_classifier* classifier = nullptr;
  std::array<float, 3> values{1, 2, 3};
  std::array<int64_t, 4> shape{1, 3, 1, 1};
  infer_tensor input{INFER_FLOAT32, 4, shape.data(), values.data()};
};

TEST_F(CInterface, GivesVerdicts) {
  std::array<const char*, 5> settings{"unsafe=red", "block=0.5", "top=2", "on_error=block"};
  infer_moderator* moderator = nullptr;
  ASSERT_EQ(infer_moderator_create(model, settings.data(), &moderator), INFER_OK);
  const std::string red = png_file(flat(2, 2, {255, 0, 0}));
  const infer_moderation* result = nullptr;
  ASSERT_EQ(infer_moderate(moderator, red.data(), red.size(), &result), INFER_OK);
  EXPECT_EQ(result->verdict, INFER_BLOCK);
  EXPECT_STREQ(result->rule, "unsafe");
  EXPECT_NEAR(result->score, 0.5761, 1e-4);
  ASSERT_EQ(result->rule_count, 1U);
  EXPECT_EQ(result->rule_scores[0].score, result->score);
  ASSERT_EQ(result->prediction_count, 2U);
  EXPECT_STREQ(result->predictions[0].label, "red");
  EXPECT_STREQ(result->placement.device, "cpu");
  EXPECT_EQ(result->error, INFER_OK);

  ASSERT_EQ(infer_moderate(moderator, nullptr, 0, &result), INFER_OK);
  EXPECT_EQ(result->verdict, INFER_BLOCK);
  EXPECT_EQ(result->error, INFER_BAD_IMAGE);
  EXPECT_THAT(result->error_message, HasSubstr("empty"));
  EXPECT_EQ(result->score, -1);
  EXPECT_EQ(infer_moderate(nullptr, red.data(), red.size(), &result), INFER_BAD_ARGUMENT);
  EXPECT_EQ(result, nullptr);
  infer_moderator_free(moderator);

  settings[1] = "blok=0.5";
  EXPECT_EQ(infer_moderator_create(model, settings.data(), &moderator), INFER_BAD_ARGUMENT);
  EXPECT_STREQ(infer_error_message(), "there is no option 'blok'");
  EXPECT_EQ(infer_moderator_create(model, nullptr, &moderator), INFER_BAD_CONFIG);
}

TEST_F(CInterface, AsksSeveralModelsAndHeedsAList) {
  ScratchFolder scratch;
  const std::string red = png_file(flat(2, 3, {255, 0, 0}));
  const std::string blue = png_file(flat(2, 3, {0, 0, 255}));
  const std::string policy = "policy=" + scratch
                                             .write("policy", R"({"version": 2, "rules": [
      {"name": "first", "labels": ["red"], "block": 0.5},
      {"name": "second", "labels": ["red"], "review": 0.5, "model": "b", "confirms": "first"}]})")
                                             .string();
  const std::string list = "block_list=" + scratch.write("list", sha256(blue)).string();
  const std::array<const char*, 3> settings{policy.c_str(), list.c_str()};
  const std::array<const infer_model*, 2> models{model, model};
  const std::array names{"a", "b"};
  infer_moderator* moderator = nullptr;
  ASSERT_EQ(infer_moderator_create_for_models(models.data(), names.data(), 2, settings.data(),
                                              &moderator),
            INFER_OK)
      << infer_error_message();
  const infer_moderation* result = nullptr;
  ASSERT_EQ(infer_moderate(moderator, red.data(), red.size(), &result), INFER_OK);
  EXPECT_EQ(result->verdict, INFER_REVIEW);
  EXPECT_EQ(result->model, 1U);
  EXPECT_EQ(result->sha256, sha256(red));
  EXPECT_EQ(result->height, 3);
  ASSERT_EQ(infer_moderate(moderator, blue.data(), blue.size(), &result), INFER_OK);
  EXPECT_STREQ(result->rule, "block_list");
  EXPECT_EQ(result->match, sha256(blue));
  infer_moderator_free(moderator);
}

TEST_F(CInterface, GivesBoxesAndCensorsThem) {
  ModelBuilder builder;
  const std::string mean =
      builder.node("ReduceMean", {builder.input({1, 3, 8, 8})}, {{"keepdims", 0}});
  const std::string row =
      builder.constant(make_tensor<float>({1, 2, 4, 8, 0.9F, 0, 0, 0, 0, 0, 0, 0}, {1, 2, 6}));
  builder.output(builder.node("Add", {row, builder.node("Sub", {mean, mean})}));
  for (const auto& [key, value] :
       {std::pair{"names", "{0: 'cat'}"}, {"stride", "8"}, {"task", "detect"}})
    builder.metadata(key, value);
  builder.metadata("imgsz", "[8, 8]");
  const std::string bytes = builder.bytes();
  infer_model* detector = nullptr;
  ASSERT_EQ(infer_model_from_bytes(bytes.data(), bytes.size(), nullptr, &detector), INFER_OK);
  const std::string picture = png_file(flat(16, 16, {255, 9, 0}));

  infer_predictor* predictor = nullptr;
  ASSERT_EQ(infer_predictor_create(detector, nullptr, &predictor), INFER_OK);
  const infer_answer* answer = nullptr;
  ASSERT_EQ(infer_predict(predictor, picture.data(), picture.size(), &answer), INFER_OK);
  ASSERT_EQ(answer->detection_count, 1U);
  EXPECT_STREQ(answer->detections[0].label, "cat");
  EXPECT_THAT(answer->detections[0].box, ElementsAre(2, 4, 6, 12));
  EXPECT_EQ(infer_predict(predictor, "junk", 4, &answer), INFER_BAD_IMAGE);
  EXPECT_EQ(answer, nullptr);
  infer_predictor_free(predictor);

  const std::array<const char*, 2> settings{"unsafe=cat"};
  infer_moderator* moderator = nullptr;
  ASSERT_EQ(infer_moderator_create(detector, settings.data(), &moderator), INFER_OK);
  const infer_moderation* result = nullptr;
  ASSERT_EQ(infer_moderate(moderator, picture.data(), picture.size(), &result), INFER_OK);
  EXPECT_EQ(result->detection_count, 1U);
  infer_image copy{};
  ASSERT_EQ(infer_censor(moderator, picture.data(), picture.size(), &copy), INFER_OK);
  EXPECT_EQ(copy.data[1], 9);
  EXPECT_EQ(copy.data[3 * (5 * 16 + 3) + 1], 16);  // A blurred region keeps only coarse levels.
  infer_moderator_free(moderator);
  infer_model_free(detector);
}

TEST_F(CInterface, GivesMasksAndEmbeddings) {
  const std::array<std::uint8_t, 6> levels{0, 255, 0, 0, 0, 255};
  const infer_pixels picture{levels.data(), 2, 1, 0, INFER_RGB};
  const infer_answer* answer = nullptr;
  infer_predictor* predictor = nullptr;
  std::array<const char*, 3> settings{"task=embedding"};
  ASSERT_EQ(infer_predictor_create(model, settings.data(), &predictor), INFER_OK);
  ASSERT_EQ(infer_predict_pixels(predictor, &picture, &answer), INFER_OK);
  EXPECT_EQ(answer->embedding_length, 3U);
  EXPECT_EQ(answer->prediction_count, 0U);
  infer_predictor_free(predictor);

  ModelBuilder builder;
  builder.output(builder.node("Softmax", {builder.input({1, 3, -1, -1})}, {{"axis", 1}}));
  const std::string bytes = builder.bytes();
  infer_model* segmenter = nullptr;
  ASSERT_EQ(infer_model_from_bytes(bytes.data(), bytes.size(), nullptr, &segmenter), INFER_OK);
  settings = {"mean=0", "std=1"};
  ASSERT_EQ(infer_predictor_create(segmenter, settings.data(), &predictor), INFER_OK);
  ASSERT_EQ(infer_predict_pixels(predictor, &picture, &answer), INFER_OK);
  const infer_image& mask = answer->image;
  EXPECT_THAT(std::vector(mask.data, mask.data + mask.width), ElementsAre(1, 2));
  EXPECT_EQ(mask.is_classes, 1);
  infer_predictor_free(predictor);
  infer_model_free(segmenter);
}

TEST_F(CInterface, SettingsReachTheOptionsThatHaveNoField) {
  const std::string bytes = colour_model().bytes();
  std::array<const char*, 2> settings{"max_nodes=1"};
  infer_options options{};
  options.size = sizeof options;
  options.settings = settings.data();
  infer_model* other = nullptr;
  EXPECT_EQ(infer_model_from_bytes(bytes.data(), bytes.size(), &options, &other),
            INFER_LIMIT_EXCEEDED);

  settings[0] = "size=5";
  infer_classifier_options steps{};
  steps.size = sizeof steps;
  steps.settings = settings.data();
  infer_classifier* sized = nullptr;
  EXPECT_EQ(infer_classifier_create(model, &steps, &sized), INFER_BAD_CONFIG);
  EXPECT_THAT(infer_error_message(), HasSubstr("cannot be 5x5"));
}

TEST_F(CInterface, StopsARun) {
  const infer_tensor* outputs = nullptr;
  const auto run = [&] {
    return infer_status_name(infer_session_run(session, &input, 1, &outputs));
  };
  infer_stop* stop = nullptr;
  ASSERT_EQ(infer_stop_create(&stop), INFER_OK);
  ASSERT_EQ(infer_session_stop_when(session, stop, 3600), INFER_OK);
  EXPECT_STREQ(run(), "ok");
  infer_stop_request(stop);
  infer_stop_free(stop);
  EXPECT_STREQ(run(), "cancelled");
  ASSERT_EQ(infer_session_stop_when(session, nullptr, 1e-12), INFER_OK);
  EXPECT_STREQ(run(), "timed_out");
  EXPECT_EQ(infer_session_stop_when(session, nullptr, NAN), INFER_BAD_ARGUMENT);
  ASSERT_EQ(infer_session_stop_when(session, nullptr, 0), INFER_OK);
  EXPECT_STREQ(run(), "ok");
}

TEST_F(CInterface, DescribesAndRunsTensors) {
  std::size_t count = 0;
  const infer_tensor_info* inputs = infer_model_inputs(model, &count);
  ASSERT_EQ(count, 1U);
  EXPECT_THAT(Shape(inputs->shape, inputs->shape + inputs->rank), ElementsAre(-1, 3, 1, 1));
  EXPECT_STREQ(infer_model_outputs(model, &count)[1].name, "Neg_2");

  const infer_tensor* outputs = nullptr;
  ASSERT_EQ(infer_session_run(session, &input, 1, &outputs), INFER_OK);
  EXPECT_THAT(Shape(outputs[1].shape, outputs[1].shape + outputs[1].rank), ElementsAre(1, 3));
  EXPECT_EQ(static_cast<const float*>(outputs[1].data)[2], -3);

  std::array<float, 6> mine{};
  const std::array buffers{infer_tensor{INFER_FLOAT32, 2, shape.data(), mine.data()},
                           infer_tensor{INFER_FLOAT32, 2, shape.data(), mine.data() + 3}};
  ASSERT_EQ(infer_session_run_into(session, &input, 1, buffers.data(), 2), INFER_OK);
  EXPECT_THAT(mine, ElementsAre(1, 2, 3, -1, -2, -3));
  infer_placement placement{};
  ASSERT_EQ(infer_session_placement(session, &placement), INFER_OK);
  EXPECT_STREQ(placement.device, "cpu");
  EXPECT_STREQ(placement.reason, "");
}

TEST_F(CInterface, ClassifiesFilesAndPixelsIntoTheRoomGiven) {
  const std::string green = png_file(flat(5, 4, {0, 255, 0}));
  std::array<infer_prediction, 5> best{};
  std::size_t count = best.size();
  ASSERT_EQ(infer_classify(classifier, green.data(), green.size(), best.data(), &count), INFER_OK);
  EXPECT_EQ(count, 3U);
  EXPECT_STREQ(best[0].label, "green");
  EXPECT_FLOAT_EQ(best[0].score, std::exp(1.0F) / (std::exp(1.0F) + 2));

  const std::array<std::uint8_t, 3> blue{255, 0, 0};
  const infer_pixels pixels{blue.data(), 1, 1, 0, INFER_BGR};
  best = {};
  count = 1;
  ASSERT_EQ(infer_classify_pixels(classifier, &pixels, best.data(), &count), INFER_OK);
  EXPECT_STREQ(best[0].label, "blue");
  EXPECT_EQ(best[1].label, nullptr);

  EXPECT_EQ(infer_classify(classifier, green.data(), 40, best.data(), &count), INFER_BAD_IMAGE);
  EXPECT_EQ(count, 0U);
}

TEST_F(CInterface, GivesEachFailureAStatusAndAMessage) {
  const auto failure = [](infer_status status) {
    return std::string(infer_status_name(status)) + ": " + infer_error_message();
  };
  infer_model* other = model;
  EXPECT_THAT(failure(infer_model_load("/no/such.onnx", nullptr, &other)),
              HasSubstr("io_error: /no/such.onnx"));
  EXPECT_EQ(other, nullptr);
  EXPECT_EQ(failure(infer_model_load(nullptr, nullptr, &other)), "bad_argument: 'path' is NULL");
  const infer_options unsized{};
  EXPECT_THAT(failure(infer_model_load("x", &unsized, &other)), HasSubstr("sizeof"));

  const infer_tensor* outputs = nullptr;
  shape[1] = 2;
  EXPECT_THAT(failure(infer_session_run(session, &input, 1, &outputs)),
              HasSubstr("bad_input: input 'x0' must be"));
  input.data = nullptr;
  EXPECT_THAT(failure(infer_session_run(session, &input, 1, &outputs)), HasSubstr("'data'"));
  std::jthread([] { EXPECT_STREQ(infer_error_message(), ""); }).join();
}

TEST(CPrecision, OnlyFastRoundsATensor) {
  const std::string bytes = precision_model().bytes();
  const auto result = [&](infer_precision precision) {
    infer_options options{};
    options.size = sizeof options;
    options.device = "cpu";
    options.precision = precision;
    infer_model* model = nullptr;
    infer_session* session = nullptr;
    EXPECT_EQ(infer_model_from_bytes(bytes.data(), bytes.size(), &options, &model), INFER_OK);
    EXPECT_EQ(infer_session_create(model, &session), INFER_OK);
    std::array<float, precision_inputs> values{1, 0x1p-18F};
    const std::array<int64_t, 2> shape{1, precision_inputs};
    const infer_tensor input{INFER_FLOAT32, 2, shape.data(), values.data()};
    const infer_tensor* outputs = nullptr;
    const bool ran = infer_session_run(session, &input, 1, &outputs) == INFER_OK;
    const float first = ran ? *static_cast<const float*>(outputs->data) : 0;
    infer_session_free(session);
    infer_model_free(model);
    return first;
  };
  EXPECT_EQ(result(INFER_AUTO), 1 + 0x1p-18F);
  EXPECT_EQ(result(INFER_FP32), 1 + 0x1p-18F);
  EXPECT_EQ(result(INFER_FAST) != 1 + 0x1p-18F, host_has_int16());
}

TEST_F(CInterface, RefusesOptionsOfAnotherSize) {
  infer_classifier_options options{};
  options.size = offsetof(infer_classifier_options, preset);
  infer_classifier* other = nullptr;
  EXPECT_EQ(infer_classifier_create(model, &options, &other), INFER_BAD_ARGUMENT);
}

}  // namespace
}  // namespace infer::test
