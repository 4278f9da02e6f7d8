// What a service needs: models from memory, its own pixels, inner tensors and shared threads.
#include <cfenv>
#include <thread>

#include "infer/infer.h"
#include "onnx.pb.h"
#include "support/colour_model.h"
#include "support/errors.h"
#include "support/pictures.h"
#include "support/scratch_folder.h"
#include "support/system.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using Order = Pixels::Order;

static_assert(std::is_convertible_v<std::string, Bytes>);
static_assert(std::is_convertible_v<std::vector<unsigned char>, Bytes>);
static_assert(!std::is_convertible_v<decltype("cat.jpg"), Bytes>);

Model load(const ModelBuilder& builder, Options options = {}) {
  options.device = "cpu";
  return Model::from_bytes(builder.bytes(), options);
}

std::vector<float> elements(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

TEST(FromBytes, KeepsNoReferenceToThem) {
  ModelBuilder builder;
  builder.output(builder.node("Add", {builder.input({2}), builder.scalar(3)}));
  std::string bytes = builder.bytes();
  const Model model = Model::from_bytes(bytes, {.device = "cpu"});
  std::ranges::fill(bytes, '\xFF');
  const std::array inputs{Tensor(DataType::float32, {2})};
  EXPECT_THAT(elements(Session(model).run(inputs)[0]), ElementsAre(3, 3));
}

TEST(FromBytes, RefusesWhatAFileWouldBeRefusedFor) {
  const std::string whole = colour_model().bytes();
  EXPECT_THAT([&] { Model::from_bytes(whole.substr(0, 40)); },
              fails_with(ErrorCode::bad_model, "the model in memory: the ONNX model is truncated"));
  EXPECT_THAT([&] { Model::from_bytes(std::string()); }, fails_with(ErrorCode::bad_model, "empty"));
  EXPECT_THAT([&] { Model::from_bytes(whole, {.limits = {.file_bytes = 10}}); },
              fails_with(ErrorCode::limit_exceeded, "its files"));
}

TEST(FromBytes, ReadsNothingFromTheWorkingFolder) {
  ScratchFolder folder;
  folder.write("config.json", R"({"id2label": {"0": "a", "1": "b", "2": "c"}})");
  folder.write("weights", std::string(4, '\0'));
  ModelBuilder external;
  external.output(external.node("Add", {external.input({1}), external.scalar(3)}));
  onnx::TensorProto& weight = *external.proto().mutable_graph()->mutable_initializer(0);
  weight.clear_raw_data();
  weight.set_data_location(onnx::TensorProto::EXTERNAL);
  weight.add_external_data()->set_key("location");
  weight.mutable_external_data(0)->set_value("weights");

  const auto before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  EXPECT_THAT(Classifier(load(colour_model())).setup().labels, ElementsAre("0", "1", "2"));
  EXPECT_THAT([&] { load(external); }, fails_with(ErrorCode::bad_model, "loaded from its file"));
  std::filesystem::current_path(before);
}

TEST(ExtraOutputs, AreWhatTheFileMeansThoughThePassesFuseAndReorderThem) {
  const auto network = [](int last) {
    ModelBuilder builder;
    std::vector values{
        builder.node("Conv", {builder.input({1, 3, 6, 5}), builder.weights({4, 3, 3, 3})})};
    values.push_back(builder.node("Relu", {values.back()}));
    values.push_back(builder.node("GlobalAveragePool", {values.back()}));
    builder.output(values[last]);
    return builder;
  };
  std::mt19937 random(1);
  const std::array inputs{random_tensor({1, 3, 6, 5}, random)};
  const Model model = load(network(2), {.extra_outputs = {"Conv_0", "Relu_1"}});
  const std::vector<Tensor> outputs = Session(model).run(inputs);
  ASSERT_EQ(outputs.size(), 3U);
  EXPECT_EQ(model.outputs()[1].name, "Conv_0");
  for (int i = 0; i < 3; ++i) {
    const Tensor alone = Session(load(network((i + 2) % 3))).run(inputs)[0];
    EXPECT_EQ(outputs[i].shape(), alone.shape());
    EXPECT_THAT(elements(outputs[i]), testing::Pointwise(testing::FloatEq(), elements(alone)));
  }
}

TEST(ExtraOutputs, HaveTheirTypeAndMustExist) {
  ModelBuilder builder;
  const std::string best = builder.node("ArgMax", {builder.input({3})});
  builder.output(builder.node("Cast", {best}, {{"to", int64_t{onnx::TensorProto::FLOAT}}}));
  EXPECT_EQ(load(builder, {.extra_outputs = {best}}).outputs()[1].type, DataType::int64);
  EXPECT_THAT([&] { load(builder, {.extra_outputs = {"pool"}}); },
              fails_with(ErrorCode::bad_argument, "'pool'; the last are 'ArgMax_0', 'Cast_1'"));
}

/// Stores `picture` as a caller might, with no byte to spare after the last pixel.
Levels stored(const Picture& picture, Order order, int64_t stride) {
  const int64_t step = order == Order::gray ? 1 : order >= Order::rgba ? 4 : 3;
  const bool blue_first = order == Order::bgr || order == Order::bgra;
  Levels levels((picture.height() - 1) * stride + picture.width() * step, 255);
  for (int64_t y = 0; y < picture.height(); ++y) {
    for (int64_t x = 0; x < picture.width(); ++x) {
      for (int64_t c = 0; c < std::min<int64_t>(step, 3); ++c) {
        levels[y * stride + x * step + c] = picture.pixel(x, y)[blue_first ? 2 - c : c];
      }
    }
  }
  return levels;
}

TEST(CallersPixels, GiveTheInputThatTheirFileWouldInEveryOrderAndPipeline) {
  const Model model = load(colour_model());
  // The second is so tall that it shrinks vertically first.
  for (const auto& [width, height] : {std::pair{37, 21}, {2, 300}}) {
    for (const Order order : {Order::rgb, Order::bgr, Order::rgba, Order::bgra, Order::gray}) {
      Picture picture = noise(width, height);
      for (int i = 0; order == Order::gray && i < width * height; ++i) {
        std::fill_n(picture.pixel(i, 0) + 1, 2, *picture.pixel(i, 0));
      }
      const Levels levels = stored(picture, order, 4 * width + 3);
      const Pixels pixels{levels.data(), width, height, 4 * width + 3, order};
      for (const char* preset : {"timm", "nsfwjs", "yolo", "nudenet"}) {
        const Classifier classifier(model, {.preset = preset});
        EXPECT_EQ(elements(classifier.prepare(pixels)),
                  elements(classifier.prepare(png_file(picture))))
            << preset << ' ' << static_cast<int>(order);
      }
    }
  }
}

TEST(CallersPixels, MayBeBottomUpOrTransparent) {
  const Classifier classifier(load(colour_model({}, {1, 3, 2, 1})),
                              {.preset = "nsfwjs", .preprocessing = {.scale = 1}});
  const Levels levels{10, 20, 30, 255, 0, 0, 255, 51};
  EXPECT_THAT(elements(classifier.prepare(Pixels{levels.data(), 1, 2, 0, Order::bgra})),
              ElementsAre(30, 255, 20, 204, 10, 204));
  EXPECT_THAT(elements(classifier.prepare(Pixels{levels.data() + 4, 1, 2, -4})),
              ElementsAre(0, 10, 0, 20, 255, 30));
}

TEST(CallersPixels, AreChecked) {
  Classifier classifier(load(colour_model()), {.limits = {.pixels = 9}});
  const Levels levels(48);
  const auto classify = [&](const Pixels& pixels) {
    return [&, pixels] { classifier.classify(pixels); };
  };
  EXPECT_THAT(classify({nullptr, 2, 2}), fails_with(ErrorCode::bad_image, "no pixels"));
  EXPECT_THAT(classify({levels.data(), 2, -2}), fails_with(ErrorCode::bad_image, "no pixels"));
  EXPECT_THAT(classify({levels.data(), 2, 2, 5}), fails_with(ErrorCode::bad_argument, "takes 6"));
  EXPECT_THAT(classify({levels.data(), 4, 4}), fails_with(ErrorCode::limit_exceeded, "4x4"));
  EXPECT_EQ(classifier.classify({levels.data(), 3, 3}).size(), 3U);
}

TEST(SharedPool, ServesManyModelsAtOnceWithItsOwnThreadsOnly) {
  ModelBuilder builder;
  builder.output(
      builder.node("Conv", {builder.input({1, 8, 40, 40}), builder.weights({64, 8, 3, 3})}));
  std::mt19937 random(1);
  const std::array inputs{random_tensor({1, 8, 40, 40}, random)};
  const auto expected = elements(Session(load(builder, {.threads = 3})).run(inputs)[0]);

  std::optional pool = ThreadPool(3);
  const std::ptrdiff_t threads = count_threads();
  std::vector<Session> sessions;
  sessions.reserve(4);
  for (int i = 0; i < 4; ++i) sessions.emplace_back(load(builder, {.pool = pool})).run(inputs);
  EXPECT_LE(count_threads(), threads);
  EXPECT_EQ(load(builder, {.pool = pool}).threads(), 3);
  EXPECT_THAT([&] { load(builder, {.threads = 2, .pool = pool}); },
              fails_with(ErrorCode::bad_argument, "the pool has 3"));
  pool.reset();

  std::vector<std::jthread> callers;
  callers.reserve(sessions.size());
  for (Session& session : sessions) {
    callers.emplace_back([&] {
      for (int i = 0; i < 10; ++i) EXPECT_EQ(elements(session.run(inputs)[0]), expected);
    });
  }
}

TEST(HostsFloatMode, NeitherMovesTheScoresNorIsMoved) {
  const std::string picture = png_file(noise(30, 20));
  const auto score = [&] {
    return Classifier(load(colour_model({"Exp"}), {.threads = 2})).classify(picture)[0].score;
  };
  const float expected = score();
  std::fesetround(FE_UPWARD);
  const float upward = score();
  const volatile float three = 3;
  const volatile float third = -1 / three;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(upward, expected);
  EXPECT_GT(third, -1.0F / 3);
}

}  // namespace
}  // namespace infer::test
